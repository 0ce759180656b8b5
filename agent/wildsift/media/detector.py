"""What finds people in a medium: in pictures by sight, in sound by their voice."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from wildsift.core.boxes import Box
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Medium
from wildsift.media.base import Original

Detections = list[list[Box]]  # For each picture of a frame: a video has several.


class DetectorError(WildsiftError):
    """The detector is missing or has failed, so nothing is known of the frame."""


class Detector(ABC):
    """Loads its network at first use. For one thread at a time."""

    @abstractmethod
    def prepare(self) -> None:
        """Fetch what it needs, and raise DetectorError if it will not be able to run."""

    @abstractmethod
    def detect(self, source: Original | bytes) -> Detections:
        """Bytes are a saved preview or clip. A bad file raises OSError or UnreadableError."""

    @abstractmethod
    def unload(self) -> None:
        """Give back the network's memory."""


Detectors = Mapping[Medium, Detector]
