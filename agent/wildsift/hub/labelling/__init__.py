"""Which frame a person gets next, and what they are shown of it."""
