"""All that passes between the station and its hub."""
