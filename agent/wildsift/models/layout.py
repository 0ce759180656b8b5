"""What goes into the built networks and what comes out, for their builders and their users."""

from typing import NamedTuple

import numpy as np

# Of red, green and blue from 0 to 1, by which DINOv2 and DETR normalize a picture.
IMAGENET_MEAN, IMAGENET_DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

# Inception-v3
SIDE = 299
MAP_BLOCKS = ("Mixed_5d", "Mixed_6b", "Mixed_6e")
MAP_DEPTH = 64

# DINOv2-small
PATCH_SIDE, CROP_DEPTH = 14, 384


class Look(NamedTuple):
    """One of the two graphs in its file, which share their weights."""

    name: str
    patches: int  # Each way.
    blocks: int


# Patches tell an animal from scenery as well after 8 blocks as after 12, and fewer of them will do.
QUICK, CLOSE = Look("quick", 11, 8), Look("close", 16, 12)

# DETR. With sides of 32 n + 1, TFLite pads each strided layer just as PyTorch does.
DETECTOR_SIZE = 385, 289
