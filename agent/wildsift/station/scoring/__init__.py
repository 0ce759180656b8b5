"""From vectors and labels to scores and verdicts."""
