"""From files in the watched folders to frames with vectors."""
