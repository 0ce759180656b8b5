"""The two interfaces behind which pictures and sound differ: a medium, and an embedder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from wildsift.core.clips import Clip
from wildsift.core.terms import Medium, Method, Task
from wildsift.media.times import CaptureTime
from wildsift.system.folders import SUFFIXES

Window = tuple[float, float, float, float]  # x, y, width and height, in shares of the frame.
Parts = dict[str, bytes]  # By name: "preview", "crop", "comparison" or "clip".
Source = TypeVar("Source")
Result = TypeVar("Result")


class Embedder(ABC, Generic[Source, Result]):
    """A network that turns a file into features. For one thread at a time."""

    id: str  # Changes when its features would.

    @abstractmethod
    def embed(self, source: Source, /) -> Result:
        """Raises UnreadableError for content that cannot be decoded."""

    def spell(self, species: str) -> str:
        """The name under which a species is stored, however a person typed it."""
        return species.strip()


Embedders = Mapping[Medium, Embedder[Any, Any]]


class Original(NamedTuple):
    """A frame's file, and where in it the frame lies."""

    path: Path
    id: str
    start_s: float | None = None
    end_s: float | None = None
    focus: Window | None = None
    clip: Clip | None = None


class MediaType(ABC):
    """All that the rest of wildsift needs to know about a kind of file."""

    name: Medium
    tasks: tuple[Task, ...]  # What is learned of each frame. The first chooses the questions.
    quiet_s: float  # How long a file must stay unchanged before it is read.
    grows: bool  # A file is readable while it is still being written, and has many frames.
    discards: bool  # Empty frames are quarantined, audited and deleted.
    asks_one_per_burst: bool  # One answer says much of the burst, so its other frames wait.
    reports_every_frame: bool  # Else only those with a detection, a voice, a label or a flaw.
    sends_originals: bool
    shows_comparison: bool  # A question comes with an emptier frame of the same scene.
    saved_part: str  # The part of a preview that is embedded once the file is gone.

    @property
    def suffixes(self) -> frozenset[str]:
        return SUFFIXES[self.name]

    @abstractmethod
    def capture_time(self, path: Path) -> CaptureTime:
        """From its metadata, else its name, else the file system: see `times.best_time`."""

    @abstractmethod
    def load_embedder(
        self, recipe: str | None = None, file: Path | None = None, method: Method = "default"
    ) -> Embedder[Any, Any]:
        """That of a recipe in models/, or the medium's default. Without a file, it is fetched."""

    @abstractmethod
    def preview(self, original: Original) -> Parts:
        """Small enough for a metered link. Raises OSError or UnreadableError."""

    def question_parts(self, original: Original, comparison: Original | None) -> Parts:
        """What a person gets to label a frame by. Raises as `preview` does."""
        return self.preview(original)
