"""Sound: a recording is cut into segments, and never discarded.

Its libraries are imported on first use, which spares a station of pictures their memory.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from wildsift.core.errors import UnreadableError
from wildsift.core.terms import Method
from wildsift.media.base import MediaType, Original, Parts
from wildsift.media.sound.recipe import DEFAULT_RECIPE
from wildsift.media.times import CaptureTime

if TYPE_CHECKING:
    from wildsift.media.sound.embedder import SoundEmbedder


class SoundMedium(MediaType):
    name = "sound"
    tasks = ("species",)
    quiet_s = 5.0  # Recorders write in larger, rarer blocks than cameras.
    grows = True
    reports_every_frame = False  # A recorder makes 17,000 segments a day, and most hold nothing.
    discards = asks_one_per_burst = sends_originals = shows_comparison = False
    saved_part = "clip"

    def capture_time(self, path: Path) -> CaptureTime:
        from wildsift.media.sound.headers import start_time

        return start_time(path)

    def load_embedder(
        self, recipe: str | None = None, file: Path | None = None, method: Method = "default"
    ) -> "SoundEmbedder":
        from wildsift.media.sound.embedder import SoundEmbedder

        return SoundEmbedder(recipe or DEFAULT_RECIPE, file)

    def preview(self, original: Original) -> Parts:
        from wildsift.media.sound.clip import clip

        if original.start_s is None or original.end_s is None:
            raise UnreadableError("This part of the recording could not be decoded.")
        return clip(original.path, original.start_s, original.end_s)
