"""Who may log in, and which stations may connect."""
