"""Previews and originals that the hub has asked for."""

from wildsift.media.registry import MEDIA
from wildsift.mqtt.messages import MAX_ORIGINAL_BYTES, Fetch
from wildsift.station.db import frames, previews, reports
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Rank, Store
from wildsift.station.uplink.gate import CHUNK_BYTES, Gate
from wildsift.system.folders import is_clip, readable

_WINDOW = 16


class Transfers:
    """Feeds them to the outbox a few messages at a time, so that it stays small."""

    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate

    def request(self, fetch: Fetch) -> str | None:
        """Queue what the station has of it and may send. If that is nothing, say why."""
        known = filter(None, (frames.find(self._store, frame) for frame in fetch.frames))
        here = [frame for frame in known if self._has(frame, fetch.original)]
        refusals = [self._refusal(frame, fetch.original) for frame in here]
        for frame, refusal in zip(here, refusals, strict=True):
            if not refusal:
                previews.add_transfer(self._store, frame.n, fetch.original)
        if None in refusals:
            return None
        return refusals[0] if here else "The station does not have that picture."

    def feed(self) -> bool:
        """False if nothing waits, or the hub has yet to acknowledge earlier pieces."""
        store = self._store
        if not (transfer := previews.next_transfer(store)) or self._gate.is_shut(transfer.medium):
            return False
        if (
            reports.waiting(store, Rank.ORIGINAL if transfer.original else Rank.PREVIEW)
            > _WINDOW / 2
        ):
            return False
        if transfer.original:
            posted = self._gate.post_original(transfer, transfer.sent, _WINDOW)
        else:
            posted = self._gate.post_preview(transfer)
        if not posted and self._gate.is_shut(transfer.medium):
            return False
        if not posted and not self._refusal(transfer, transfer.original):
            store.record_problem(f"Cannot send {readable(transfer.path)}: it is out of reach.")
        sent = transfer.sent + posted * CHUNK_BYTES
        unfinished = transfer.original and posted and sent < transfer.size
        previews.advance_transfer(store, transfer, sent if unfinished else None)
        return True

    def _refusal(self, frame: Frame, original: bool) -> str | None:
        if self._gate.refuses(frame):
            return "That burst shows a person."
        if self._gate.is_shut(frame.medium):
            return "The station cannot check it for people. See its alerts."
        if original and frame.size > MAX_ORIGINAL_BYTES:
            return f"That file is larger than the limit of {MAX_ORIGINAL_BYTES // 10**6} MB."
        if original and not self._gate.vouches_for(frame):
            if is_clip(readable(frame.path)):
                return "A whole clip stays on the station: only some frames are checked for people."
            return "That file is damaged or holds more than a picture, so people may hide in it."
        return None

    def _has(self, frame: Frame, original: bool) -> bool:
        here = frame.place in ("folder", "quarantine")
        if original:
            return here and MEDIA[frame.medium].sends_originals
        return here or bool(previews.saved(self._store, frame.n))
