"""The second look: DINOv2-small on a crop of the original around a box."""

import hashlib
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from wildsift.core.boxes import Box
from wildsift.core.errors import WildsiftError
from wildsift.media.picture.decode import decode
from wildsift.media.picture.layers import Floats
from wildsift.media.picture.resize import Pixels
from wildsift.models.layout import CROP_SIDE, PATCH_SIDE
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import Model
from wildsift.models.seal import sealed_edition

RECIPE = "dinov2-small"

_REVISION = 1  # Counts the changes outside the model file that alter features, as in cropping.
_MARGIN = 1.35  # A crop's side, in lengths of the box's longer side.
_SMALLEST = 0.2  # Of the frame. A smaller crop would show little but blur.
_MAX_DETAIL = 512  # Pixels each way that a scaled decode must leave for the smallest crops.
_REMEMBERED = 256  # Vectors, since a visit is named soon after its burst has had its looks.
_GRID = CROP_SIDE // PATCH_SIDE


class CropFeatures(NamedTuple):
    vector: Floats  # [CROP_DEPTH]: the class token, which describes the whole crop.
    patches: Floats  # [16, 16, CROP_DEPTH]


def crop_window(box: Box, margin: float = _MARGIN, smallest: float = _SMALLEST) -> Box:
    """The same share of the frame's width and height, with the box near its middle."""
    x, y, width, height, *_ = box
    side = min(max(margin * max(width, height), smallest), 1)
    left, top = (min(max(mid - side / 2, 0), 1 - side) for mid in (x + width / 2, y + height / 2))
    return Box(left, top, side, side)


def crop(data: bytes, box: Box) -> Pixels:
    """What the second look sees of a picture's file. Raises UnreadableError."""
    left, top, side, *_ = crop_window(box)
    image = decode(data, min(round(CROP_SIDE / side), _MAX_DETAIL)).image
    corners = np.array([left, top, left + side, top + side]).clip(0, 1) * (image.size * 2)
    return np.asarray(image.resize((CROP_SIDE,) * 2, Image.Resampling.BICUBIC, tuple(corners)))


class CropEmbedder:
    """Runs the model file that `wildsift model fetch` builds. Each thread loads it at first use."""

    def __init__(self, path: Path) -> None:
        edition = sealed_edition(path)
        if edition != load_recipe(RECIPE).edition:
            raise WildsiftError(
                f"The model file {path} is damaged, or is not DINOv2 as wildsift builds it. "
                f"Replace it with the file that `wildsift model fetch {RECIPE}` makes."
            )
        self.id = f"{RECIPE}-{edition}-{_REVISION}"  # Changes when its features would.
        self._path, self._local = path, threading.local()
        self._recent: dict[tuple[bytes, Box], Floats] = {}  # Oldest first.

    def embed(self, data: bytes, box: Box) -> CropFeatures:
        """`data` is a picture's file. Raises UnreadableError if nothing can be seen in it."""
        features = self.run(crop(data, box))
        recent = list(self._recent.items())[1 - _REMEMBERED :]
        self._recent = dict([*recent, ((hashlib.sha256(data).digest(), box), features.vector)])
        return features

    def vector(self, data: bytes, box: Box) -> Floats:
        """That of `embed`, without another pass if it was among the latest."""
        known = self._recent.get((hashlib.sha256(data).digest(), box))
        return self.embed(data, box).vector if known is None else known

    def run(self, pixels: Pixels) -> CropFeatures:
        """`pixels` are RGB, [CROP_SIDE, CROP_SIDE, 3]."""
        patches = pixels.reshape(_GRID, PATCH_SIDE, _GRID, -1).swapaxes(1, 2).reshape(_GRID**2, -1)
        rows = np.zeros((1 + len(patches), patches.shape[1]), np.float32)
        rows[1:] = patches - np.float32(128)
        if not hasattr(self._local, "model"):
            self._local.model = Model(self._path)
        interpreter = self._local.model.interpreter
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], rows)
        interpreter.invoke()
        tokens = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        return CropFeatures(tokens[0].copy(), tokens[1:].reshape(_GRID, _GRID, -1))
