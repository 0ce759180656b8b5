"""What was seen in each burst, kept so that no card is embedded twice."""

import io
import json
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildsift.core.terms import DAY, Light, Method
from wildsift.system.database import open_database
from wildsift.system.paths import cache_folder

_KEPT_S = 90 * DAY
_COMMIT_EVERY_S = 2.0
_SCHEMA = """
CREATE TABLE bursts (key BLOB PRIMARY KEY, stored REAL NOT NULL, facts TEXT NOT NULL, data BLOB);
CREATE INDEX bursts_by_age ON bursts (stored)
"""


class Seen(NamedTuple):
    id: str  # The SHA-256 of the file, or "" if it could not be read.
    size: int
    light: Light | None  # None: unreadable, and without vectors.
    width: int
    height: int
    flaw: str | None  # Why it is unreadable, or failed a strict decode.
    vectors: dict[Method, NDArray[np.float16]]  # As a station stores them.
    note: bytes | None = None


class Cache:
    def __init__(self) -> None:
        self._db = open_database(cache_folder() / "frames.db", [_SCHEMA])
        self._unwritten: list[tuple[bytes, float, str, bytes]] = []
        self._written_at = time.monotonic()

    def get(self, key: bytes) -> list[Seen] | None:
        row = self._db.execute("SELECT facts, data FROM bursts WHERE key = ?", [key]).fetchone()
        if row is None:
            return None
        burst, read = [], io.BytesIO(row["data"]).read
        for digest, size, light, width, height, flaw, lengths, note in json.loads(row["facts"]):
            vectors = {name: np.frombuffer(read(n), np.float16) for name, n in lengths.items()}
            note = None if note is None else read(note)
            burst.append(Seen(digest, size, light, width, height, flaw, vectors, note))
        return burst

    def put(self, key: bytes, burst: list[Seen]) -> None:
        if not all(seen.id for seen in burst):
            return  # A file that could not be read may be readable next time.
        facts = [
            (
                *seen[:-2],
                {method: vector.nbytes for method, vector in seen.vectors.items()},
                None if seen.note is None else len(seen.note),
            )
            for seen in burst
        ]
        data = b"".join(b"".join([*map(bytes, s.vectors.values()), s.note or b""]) for s in burst)
        self._unwritten.append((key, time.time(), json.dumps(facts), data))
        if time.monotonic() - self._written_at > _COMMIT_EVERY_S:
            self._write()

    def close(self) -> None:
        self._write()
        self._db.close()

    def _write(self) -> None:
        """In one short transaction, since other runs may share the file."""
        if self._unwritten:
            with self._db:
                self._db.execute("DELETE FROM bursts WHERE stored < ?", [time.time() - _KEPT_S])
                self._db.executemany("REPLACE INTO bursts VALUES (?, ?, ?, ?)", self._unwritten)
        self._unwritten, self._written_at = [], time.monotonic()
