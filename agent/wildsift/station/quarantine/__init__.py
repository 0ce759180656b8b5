"""The only code that moves or deletes a user's files."""
