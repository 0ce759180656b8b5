"""The daemon in the field: it takes frames in, scores them, asks, and quarantines."""
