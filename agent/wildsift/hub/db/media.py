"""Pictures, clips and originals. They live in the database, so one commit covers them too."""

import hashlib
import json
import re

from wildsift.core.errors import WildsiftError
from wildsift.hub.db import privacy, questions, stations
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import MAX_ORIGINAL_BYTES, Chunk, Media

_JPEG = {"image/jpeg": rb"\xff\xd8\xff"}
_VIDEO = {
    "video/mp4": rb"(?s)....(ftyp|moov|mdat|wide|free|skip)",  # MOV too.
    "video/x-msvideo": rb"(?s)RIFF....AVI ",
    "video/x-ms-asf": rb"\x30\x26\xb2\x75",
}
_SIGNATURES = {
    "preview": _JPEG,
    "crop": _JPEG,
    "comparison": _JPEG,
    "original": _JPEG | {"image/png": rb"\x89PNG\r\n\x1a\n"} | _VIDEO,
    "clip": {"audio/ogg": rb"OggS"},
}


class RefusedError(WildsiftError):
    """The station should stop sending this message."""


def content_type(part: str, payload: bytes) -> str:
    """One of the few types that a part may have. Nothing else is stored or served."""
    for name, signature in _SIGNATURES[part].items():
        if re.match(signature, payload):
            return name
    raise RefusedError(f"a {part} must be {' or '.join(_SIGNATURES[part])}")


def read(db: Database, frame_id: int, part: str) -> bytes | None:
    query = "SELECT payload FROM media WHERE frame_id = ? AND part = ?"
    row = db.execute(query, (frame_id, part)).fetchone()
    return row.payload if row else None


def parts(db: Database, frame_id: int) -> list[str]:
    return [
        part for (part,) in db.execute("SELECT part FROM media WHERE frame_id = ?", (frame_id,))
    ]


def pictured_with(db: Database, frame: Frame, most: int) -> list[str]:
    """The other frames of its burst whose previews are here."""
    rows = db.execute(
        "SELECT frame FROM frames JOIN media ON frame_id = id AND part = 'preview'"
        " WHERE frames.station = ? AND burst = ? AND id != ? ORDER BY taken LIMIT ?",
        (frame.station, frame.burst, frame.id, most),
    )
    return [other for (other,) in rows]


def put(db: Database, frame: Frame, media: Media, limit: int, now: float) -> None:
    content_type(media.part, media.payload)
    if privacy.forbids(db, frame.id, media.part) or media.part in parts(db, frame.id):
        return
    _make_room(db, frame.station, len(media.payload), limit)
    _insert(db, frame, media.part, media.payload)
    questions.update_readiness(db, frame.id, now)


def put_chunk(db: Database, frame: Frame | None, chunk: Chunk, limit: int) -> None:
    if frame is not None and (frame.private or "original" in parts(db, frame.id)):
        return
    wanted = (
        "SELECT 1 FROM requests WHERE frame_id = ? AND kind = 'original' AND state != 'refused'"
    )
    if frame is None or not db.execute(wanted, (frame.id,)).fetchone():
        raise RefusedError("nobody asked for this original")
    size = len(chunk.payload)
    if not chunk.offset < chunk.offset + size <= chunk.total <= MAX_ORIGINAL_BYTES:
        raise RefusedError(f"a chunk must lie in an original of up to {MAX_ORIGINAL_BYTES} bytes")
    _make_room(db, frame.station, size, limit)
    db.execute(
        "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, ?, ?, ?)",
        (frame.id, frame.station, chunk.offset, size, chunk.total, chunk.payload),
    )
    if progress(db, frame.id) >= 1:
        _assemble(db, frame)


def progress(db: Database, frame_id: int) -> float:
    """The share of an original that has come."""
    query = "SELECT 1.0 * sum(size) / max(total) FROM chunks WHERE frame_id = ?"
    return float(db.execute(query, (frame_id,)).fetchone()[0] or 0)


def _assemble(db: Database, frame: Frame) -> None:
    chunks = db.execute("SELECT payload FROM chunks WHERE frame_id = ? ORDER BY start", (frame.id,))
    original = b"".join(payload for (payload,) in chunks)
    db.execute("DELETE FROM chunks WHERE frame_id = ?", (frame.id,))
    retagged = json.loads(frame.record).get("content")
    try:
        if hashlib.sha256(original).hexdigest() not in (frame.frame, retagged):
            raise RefusedError("the file that came is not this frame")
        content_type("original", original)
    except RefusedError as error:
        db.execute(
            "UPDATE requests SET state = 'refused', reason = ?"
            " WHERE frame_id = ? AND kind = 'original'",
            (str(error), frame.id),
        )
    else:
        _insert(db, frame, "original", original)


def _insert(db: Database, frame: Frame, part: str, payload: bytes) -> None:
    values = (frame.id, frame.station, part, payload)
    db.execute("INSERT INTO media VALUES (?, ?, ?, ?)", values)


def _make_room(db: Database, station: str, size: int, limit: int) -> None:
    """Drop the station's oldest pictures, which it can send again, but not an open question's."""
    while stations.get(db, station).media_bytes + size > limit:
        oldest = db.execute(
            "SELECT frame_id FROM media m WHERE station = ? AND NOT EXISTS"
            " (SELECT 1 FROM questions WHERE frame_id = m.frame_id AND open)"
            " ORDER BY rowid LIMIT 1",
            (station,),
        ).fetchone()
        if oldest is None:
            raise RefusedError("its pictures are at the hub's limit, storage.media_megabytes")
        db.execute("DELETE FROM media WHERE frame_id = ?", (oldest[0],))
        db.execute("DELETE FROM requests WHERE frame_id = ? AND kind != 'restore'", (oldest[0],))
        db.execute("UPDATE questions SET ready = NULL WHERE frame_id = ?", (oldest[0],))
