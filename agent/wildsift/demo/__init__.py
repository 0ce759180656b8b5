"""A simulated camera, for the demo and for tests."""
