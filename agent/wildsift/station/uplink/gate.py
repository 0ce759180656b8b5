"""The one way by which a picture, a clip or an original leaves the station."""

from typing import get_args

from wildsift.media.base import Parts
from wildsift.mqtt.messages import Chunk, Media, Part, Question
from wildsift.station.db import labels, previews
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Rank, Store
from wildsift.station.questions.previews import Previews

CHUNK_BYTES = 30_000


class Gate:
    """Puts media in the outbox, but none that may show a person. Nothing else posts any."""

    def __init__(self, store: Store, source: Previews) -> None:
        self._store = store
        self._source = source

    def allows(self, frame: Frame) -> bool:
        return not labels.shows_person(self._store, frame.n)

    def post_question(self, frame: Frame, question: Question) -> bool:
        """With the parts that go with it. False if there is nothing to show."""
        if not self.allows(frame):
            return False
        parts, comparison = self._source.for_question(frame, self.allows)
        if parts:
            shown = {"parts": list(parts), "comparison": comparison}
            self._store.post(question.model_copy(update=shown), Rank.QUESTION)
        return self._post(frame, parts, Rank.QUESTION)

    def post_preview(self, frame: Frame) -> bool:
        return self.allows(frame) and self._post(frame, self._source.of(frame), Rank.PREVIEW)

    def post_original(self, frame: Frame, start: int, chunks: int) -> int:
        """Up to so many chunks from this byte on. Returns how many it posted."""
        data = self._source.original(frame) if self.allows(frame) else b""
        offsets = range(start, len(data), CHUNK_BYTES)[:chunks]
        for offset in offsets:
            chunk = Chunk(frame.id, offset, len(data), data[offset : offset + CHUNK_BYTES])
            self._store.post(chunk, Rank.ORIGINAL)
        return len(offsets)

    def withdraw_parts(self, frame: Frame) -> None:
        ids = [Media(frame.id, part, b"").id for part in get_args(Part)]
        self._store.outbox.remove(self._store.station, ids)

    def withdraw(self, frame: Frame) -> None:
        """Its burst has turned out to show a person, so all that still waits is taken back."""
        previews.withdraw(self._store, frame)

    def _post(self, frame: Frame, parts: Parts, rank: Rank) -> bool:
        for part, data in parts.items():
            self._store.post(Media(frame.id, part, data), rank)
        return bool(parts)
