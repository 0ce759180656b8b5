"""What goes into the built networks and what comes out, for their builders and their users."""

# Inception-v3
SIDE = 299
MAP_BLOCKS = ("Mixed_5d", "Mixed_6b", "Mixed_6e")
MAP_DEPTH = 64

# DINOv2-small
CROP_SIDE, PATCH_SIDE, CROP_DEPTH = 224, 14, 384

# DETR. With sides of 32 n + 1, TFLite pads each strided layer just as PyTorch does.
DETECTOR_SIZE = 385, 289
