"""Records in the formats of ecologists' own tools, one file a format."""
