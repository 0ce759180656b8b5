"""Models, strategies and statistics: arrays in, arrays out, with no clock, disk or network."""
