"""The one way by which a picture, a clip or an original leaves the station."""

from typing import get_args

from wildsift.core.terms import Medium
from wildsift.media.base import Parts
from wildsift.mqtt.messages import Chunk, Media, Part, Question, VisitQuestion
from wildsift.station.db import frames, labels, previews
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Rank, Store
from wildsift.station.questions.previews import Previews
from wildsift.station.scoring.screening import Screening

CHUNK_BYTES = 30_000


class Gate:
    """Puts media in the outbox, but none that may show a person. Nothing else posts any."""

    def __init__(self, store: Store, source: Previews, screening: Screening) -> None:
        self._store = store
        self._source = source
        self._screening = screening

    def is_shut(self, medium: Medium) -> bool:
        """Without a working detector, nothing leaves."""
        return self._screening.withholds and self._screening.checks.is_down(medium)

    def refuses(self, frame: Frame) -> bool:
        """By what is known so far, which takes no detector."""
        return labels.shows_person(self._store, frame.n)

    def allows(self, frame: Frame) -> bool:
        """Runs the detector on whatever it has yet to see, which may take seconds."""
        if self.refuses(frame):
            return False
        examined = self._screening.examine(frame)
        return (examined or not self._screening.withholds) and not self.refuses(frame)

    def post_question(self, frame: Frame, question: Question) -> bool:
        """With the parts that go with it. False if there is nothing to show."""
        if not self.allows(frame):
            return False
        compares = not isinstance(question, VisitQuestion)
        parts, comparison = self._source.for_question(
            frame, lambda other: compares and self._may_compare(other)
        )
        if self.refuses(frame):  # The search for a comparison has found a person next to it.
            return False
        if parts:
            person = frames.numbered(self._store, frame.n).detected == "person"
            shown = {"parts": list(parts), "comparison": comparison}
            shown |= {"detected": "person" if person else None}
            self._store.post(question.model_copy(update=shown), Rank.QUESTION)
        return self._post(frame, parts, Rank.QUESTION)

    def post_preview(self, frame: Frame, rank: Rank = Rank.PREVIEW) -> bool:
        return self.allows(frame) and self._post(frame, self._source.of(frame), rank)

    def post_original(self, frame: Frame, start: int, chunks: int) -> int:
        """Up to so many chunks from this byte on. Returns how many it posted."""
        if not (self.vouches_for(frame) and self.allows(frame)):
            return 0
        data, total = self._source.original(frame, start, chunks * CHUNK_BYTES)
        offsets = range(0, len(data), CHUNK_BYTES)
        for offset in offsets:
            chunk = Chunk(frame.id, start + offset, total, data[offset : offset + CHUNK_BYTES])
            self._store.post(chunk, Rank.ORIGINAL)
        return len(offsets)

    def vouches_for(self, original: Frame) -> bool:
        """A clip holds more than the detector sees, and so may a file with a flaw."""
        return not ((original.clip or original.flaw) and self._screening.withholds)

    def withdraw_parts(self, frame: Frame) -> None:
        ids = [Media(frame.id, part, b"").id for part in get_args(Part)]
        self._store.outbox.remove(self._store.station, ids)

    def withdraw(self, frame: Frame) -> None:
        """Its burst has turned out to show a person, so all that still waits is taken back."""
        previews.withdraw(self._store, frame)

    def _may_compare(self, other: Frame) -> bool:
        return self.allows(other) and frames.numbered(self._store, other.n).detected != "person"

    def _post(self, frame: Frame, parts: Parts, rank: Rank) -> bool:
        for part, data in parts.items():
            self._store.post(Media(frame.id, part, data), rank)
        return bool(parts)
