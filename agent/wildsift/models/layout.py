"""What goes into the built Inception-v3 and what comes out, for its builder and its users."""

SIDE = 299
MAP_BLOCKS = ("Mixed_5d", "Mixed_6b", "Mixed_6e")
MAP_DEPTH = 64
