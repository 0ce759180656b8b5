"""Runs the detectors on frames, once each, and says loudly when they cannot run."""

from collections.abc import Mapping
from contextlib import suppress

from wildsift.core.errors import UnreadableError
from wildsift.core.terms import Medium
from wildsift.media.detector import Detections, DetectorError, Detectors
from wildsift.media.picture.detector import PersonDetector
from wildsift.station.db import people, previews
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.ingest.frames import original_of
from wildsift.station.settings import StationSettings
from wildsift.system.systemd import Watchdog

RETRY_S = 3600.0

_SHUT = {
    "picture": "No picture is sent and no question is asked, but sifting goes on.",
    "sound": "No clip is sent and no question is asked, but listening goes on.",
}


def load_detectors(settings: StationSettings) -> Detectors:
    """Only for the media that the station has a folder of."""
    detectors: Detectors = {"picture": PersonDetector(settings.model)} if settings.cameras else {}
    if not settings.recorders:
        return detectors
    from wildsift.media.sound.speech import SpeechDetector

    return {**detectors, "sound": SpeechDetector()}


class Checks:
    """A detector's network is in memory only for as long as each step of the station needs it."""

    def __init__(
        self, store: Store, folders: Mapping[int, Folder], detectors: Detectors, withholds: bool
    ) -> None:
        self._store, self._folders, self._detectors = store, folders, detectors
        self.withholds = withholds
        self._retry_at = dict.fromkeys(detectors, float("-inf"))  # Of those that are not ready.
        self._used: set[Medium] = set()
        self._watchdog = Watchdog()  # On a Pi, checking a few long bursts takes minutes.
        for medium in detectors:
            self.is_down(medium)

    def is_down(self, medium: Medium) -> bool:
        """Whether its detector is missing or has failed. That is tried again now and then."""
        if self._store.clock() >= self._retry_at.get(medium, float("inf")):
            try:
                self._detectors[medium].prepare()
                del self._retry_at[medium]
                self._store.alert(f"detector {medium}", None)
            except DetectorError as error:
                self._fail(medium, error)
        return medium in self._retry_at

    def check(self, frame: Frame) -> Detections | None:
        """None if there is no detector, or nothing of the frame can be read."""
        if frame.checked:
            return people.detections(frame)
        if frame.medium not in self._detectors or self.is_down(frame.medium):
            return None
        self._used.add(frame.medium)
        self._watchdog.feed()
        try:
            if (found := self._detect(frame)) is not None:
                people.save_detections(self._store, frame.n, found)
        except DetectorError as error:
            self._fail(frame.medium, error)
            return None
        return found

    def rest(self) -> None:
        """Unload the detectors that have not run since the last call."""
        for medium in self._detectors.keys() - self._used:
            self._detectors[medium].unload()
        self._used.clear()

    def _detect(self, frame: Frame) -> Detections | None:
        detector = self._detectors[frame.medium]
        with suppress(OSError, UnreadableError):
            return detector.detect(original_of(frame, self._folders))
        # While a file is only out of reach, its small preview must not vouch for it.
        if frame.place in ("deleted", "gone") and (saved := previews.saved(self._store, frame.n)):
            with suppress(OSError, UnreadableError):
                return detector.detect(saved)
        return None

    def _fail(self, medium: Medium, error: DetectorError) -> None:
        self._retry_at[medium] = self._store.clock() + RETRY_S
        effect = _SHUT[medium] if self.withholds else "People are not told from animals."
        self._store.alert(f"detector {medium}", f"{effect} {error}")
