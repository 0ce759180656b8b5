"""A labelled season, run through a real station on a simulated clock."""
