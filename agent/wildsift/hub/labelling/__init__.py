"""Questions, and the labels that people give."""
