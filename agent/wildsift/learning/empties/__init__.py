"""Empty or not: one camera's classifier, and what it may discard."""
