"""Which species a vector shows."""
