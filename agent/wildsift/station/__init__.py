"""The daemon in the field: it takes frames in, judges them, asks, and sets aside."""
