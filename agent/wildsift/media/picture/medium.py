"""Pictures: one frame a file, taken in bursts, and discarded when empty."""

import hashlib
from contextlib import suppress
from pathlib import Path

from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.media.base import MediaType, Original, Parts
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.embedder import InceptionEmbedder, PictureEmbedder
from wildsift.media.picture.exif import capture_time
from wildsift.media.picture.preview import preview, question_pictures
from wildsift.media.times import CaptureTime
from wildsift.models.cache import ensure_model

DEFAULT_RECIPE = "inception-v3"
EMBEDDERS = {DEFAULT_RECIPE: InceptionEmbedder}


class PictureMedium(MediaType):
    name = "picture"
    tasks = ("empties",)
    quiet_s = 1.5
    grows = False
    discards = asks_one_per_burst = reports_every_frame = sends_originals = shows_comparison = True
    saved_part = "preview"

    def capture_time(self, path: Path) -> CaptureTime:
        return capture_time(path)

    def load_embedder(self, recipe: str | None = None, file: Path | None = None) -> PictureEmbedder:
        if (recipe := recipe or DEFAULT_RECIPE) not in EMBEDDERS:
            raise WildsiftError(f"{recipe} is no model of pictures. Choose {DEFAULT_RECIPE}.")
        return EMBEDDERS[recipe](ensure_model(recipe, file))

    def preview(self, original: Original) -> Parts:
        return {"preview": preview(read_original(original))}

    def question_parts(self, original: Original, comparison: Original | None) -> Parts:
        data, other = read_original(original), None
        with suppress(OSError, UnreadableError):
            other = read_original(comparison) if comparison else None
        return question_pictures(data, original.focus, other)


def read_original(original: Original) -> bytes:
    data = read_picture(original.path)
    if hashlib.sha256(data).hexdigest() != original.id:
        raise FileNotFoundError(f"{original.path} holds another picture by now")
    return data
