"""Pictures and clips: one frame a file, taken in bursts, and discarded when empty."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from wildsift.core.errors import UnreadableError, WildsiftError
from wildsift.core.terms import Method
from wildsift.media.base import MediaType, Original, Parts
from wildsift.media.picture import crops
from wildsift.media.picture.decode import read_picture
from wildsift.media.picture.embedder import RECIPE as DEFAULT_RECIPE
from wildsift.media.picture.embedder import InceptionEmbedder, PictureEmbedder
from wildsift.media.picture.exif import capture_time
from wildsift.media.picture.preview import preview, question_pictures
from wildsift.media.times import CaptureTime
from wildsift.media.video import sheet
from wildsift.media.video.times import clip_time
from wildsift.models.cache import companion_model, ensure_model
from wildsift.system.folders import is_clip

log = logging.getLogger(__name__)

EMBEDDERS = {DEFAULT_RECIPE: InceptionEmbedder}


class PictureMedium(MediaType):
    name = "picture"
    tasks = ("empties",)
    quiet_s = 1.5
    grows = False
    discards = asks_one_per_burst = reports_every_frame = sends_originals = shows_comparison = True
    saved_part = "preview"

    def capture_time(self, path: Path) -> CaptureTime:
        return clip_time(path) if is_clip(path.name) else capture_time(path)

    def load_embedder(
        self, recipe: str | None = None, file: Path | None = None, method: Method = "default"
    ) -> PictureEmbedder:
        if (recipe := recipe or DEFAULT_RECIPE) not in EMBEDDERS:
            raise WildsiftError(f"{recipe} is no model of pictures. Choose {DEFAULT_RECIPE}.")
        return EMBEDDERS[recipe](ensure_model(recipe, file), _crop_embedder(file), method)

    def preview(self, original: Original) -> Parts:
        return {"preview": preview(read_original(original))}

    def question_parts(self, original: Original, comparison: Original | None) -> Parts:
        if clip := original.clip:  # Its next best frames take the place of a comparison.
            data, *more = read_pictures(original, 1 + sheet.FRAMES)
            others = dict(zip(clip.samples_s[1:], more, strict=False))
            return question_pictures(
                data, original.focus, sheet.contact_sheet(others) if more else None
            )
        data, other = read_original(original), None
        with suppress(OSError, UnreadableError):
            other = read_original(comparison) if comparison else None
        return question_pictures(data, original.focus, other)


def _crop_embedder(first: Path | None) -> crops.CropEmbedder | None:
    try:
        return crops.CropEmbedder(companion_model(crops.RECIPE, first))
    except WildsiftError as error:
        log.warning("Going on without the second look, and so less accurately. %s", error)
        return None


def read_original(original: Original) -> bytes:
    """The picture's file, or the sample that stands for a clip."""
    return read_pictures(original, 1)[0]


def read_pictures(original: Original, most: int | None = None) -> list[bytes]:
    """All that may be shown of a frame: the picture, or a clip's samples, the likeliest first."""
    if original.clip:
        from wildsift.media.video.decode import pictures_at

        with original.path.open("rb") as file:
            _check(original, hashlib.file_digest(file, "sha256").hexdigest())
        return pictures_at(original.path, original.clip.samples_s[:most])
    if is_clip(original.path.name):
        raise UnreadableError("a clip that could not be decoded")
    data = read_picture(original.path)
    _check(original, hashlib.sha256(data).hexdigest())
    return [data]


def _check(original: Original, checksum: str) -> None:
    if checksum != original.id:
        raise FileNotFoundError(f"{original.path} holds another picture by now")
