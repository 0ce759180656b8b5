"""DINOv2-small on a crop of the original around a box: a quick look, or a close one."""

import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from wildsift.core.boxes import Box
from wildsift.core.errors import WildsiftError
from wildsift.media.picture.decode import decode
from wildsift.media.picture.layers import Floats
from wildsift.media.picture.resize import Pixels
from wildsift.models.layout import CLOSE, PATCH_SIDE, QUICK, Look
from wildsift.models.recipe import load_recipe
from wildsift.models.runtime import Model
from wildsift.models.seal import sealed_edition

RECIPE = "dinov2-small"

_REVISION = 2  # Counts the changes outside the model file that alter features, as in cropping.
_MARGIN = 1.35  # A crop's side, in lengths of the box's longer side.
_SMALLEST = 0.2  # Of the frame. A smaller crop would show little but blur.
_MAX_DETAIL = 512  # Pixels each way that a scaled decode must leave for the smallest crops.
_CLIPPED = 0.5  # The percent of pixels at each end, such as shining eyes, that contrast ignores.


class CropFeatures(NamedTuple):
    vector: Floats  # [CROP_DEPTH]: the class token, which describes the whole crop.
    patches: Floats  # [side, side, CROP_DEPTH]


def crop_window(box: Box, margin: float = _MARGIN, smallest: float = _SMALLEST) -> Box:
    """The same share of the frame's width and height, with the box near its middle."""
    x, y, width, height, *_ = box
    side = min(max(margin * max(width, height), smallest), 1)
    left, top = (min(max(mid - side / 2, 0), 1 - side) for mid in (x + width / 2, y + height / 2))
    return Box(left, top, side, side)


def crop(data: bytes, box: Box, look: Look) -> Pixels:
    """What the network sees of a picture's file. Raises UnreadableError."""
    (left, top, side, *_), pixels = crop_window(box), look.patches * PATCH_SIDE
    image = decode(data, min(round(pixels / side), _MAX_DETAIL)).image
    corners = np.array([left, top, left + side, top + side]).clip(0, 1) * (image.size * 2)
    image = image.resize((pixels, pixels), Image.Resampling.BICUBIC, tuple(corners))
    # Crops from infrared or fog are far paler than the photographs that the network learnt from.
    return np.asarray(ImageOps.autocontrast(image, _CLIPPED, preserve_tone=True))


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

    def embed(self, data: bytes, box: Box, look: Look) -> CropFeatures:
        """`data` is a picture's file. Raises UnreadableError if nothing can be seen in it."""
        return self.run(crop(data, box, look))

    def run(self, pixels: Pixels) -> CropFeatures:
        """`pixels` are RGB, and their size tells which look is meant."""
        side = len(pixels) // PATCH_SIDE
        patches = pixels.reshape(side, PATCH_SIDE, side, -1).swapaxes(1, 2).reshape(side**2, -1)
        rows = np.zeros((1 + len(patches), patches.shape[1]), np.float32)
        rows[1:] = patches - np.float32(128)
        if not hasattr(self._local, "model"):
            self._local.model = Model(self._path)
        name = next(look.name for look in (QUICK, CLOSE) if look.patches == side)
        tokens = self._local.model.interpreter.get_signature_runner(name)(patches=rows)["tokens"]
        return CropFeatures(tokens[0].copy(), tokens[1:].reshape(side, side, -1))
