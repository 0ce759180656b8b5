"""Frames' vectors, as they are stored."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from wildsift.core.terms import Light
from wildsift.learning.kernel import Floats
from wildsift.station.db.store import Store

MAX_VECTORS = 50_000  # For each camera and light, beside labelled and quarantined frames.
_PRUNE_EVERY = 997  # A prime, so that it comes to each of several cameras that take turns.


def save_vector(store: Store, n: int, camera: str, light: Light | None, vector: Floats) -> None:
    blob = vector.astype("<f2").tobytes()
    store.write("REPLACE INTO vectors VALUES (?, ?, ?, ?)", n, camera, light, blob)
    store.write("UPDATE frames SET model = NULL, embed = 0 WHERE n = ?", n)
    if n % _PRUNE_EVERY == 0:
        _prune(store, camera)


class Vector(Protocol):
    n: int
    burst: int
    vector: bytes


def numbered(store: Store, numbers: Sequence[int]) -> list[Vector]:
    """Of those of these frames that have one, oldest first."""
    return store.rows(
        "SELECT n, burst, vector FROM vectors JOIN frames USING (n)"
        " WHERE n IN (SELECT value FROM json_each(?)) ORDER BY n",
        json.dumps(numbers),
    )


def stack(rows: Sequence[Any], width: int = 0) -> Floats:
    """The rows' `vector` column as a matrix, `width` wide if there are none."""
    values = np.frombuffer(b"".join(row["vector"] for row in rows), "<f2").astype(np.float32)
    return values.reshape(len(rows), len(rows[0]["vector"]) // 2 if rows else width)


def _prune(store: Store, camera: str) -> None:
    """Old frames that were kept stay kept, so they need no vector."""
    for light in ("color", "gray", None):
        scope = "camera = ? AND light IS ?"
        newest_old = store.value(
            f"SELECT n FROM vectors WHERE {scope} ORDER BY n DESC LIMIT 1 OFFSET ?",
            *(camera, light, MAX_VECTORS),
        )
        old = store.rows(
            f"SELECT n FROM (SELECT n FROM vectors WHERE {scope} AND n <= ?) JOIN frames USING (n)"
            " WHERE (verdict = 'keep' OR place IN ('deleted', 'gone')) AND place != 'quarantine'"
            " AND id NOT IN (SELECT frame FROM labels) AND n NOT IN (SELECT n FROM questions)",
            *(camera, light, newest_old),
        )
        store.db.executemany("DELETE FROM vectors WHERE n = ?", map(tuple, old))
        # A segment in which nothing was heard is no record. The first stands for its file.
        store.db.executemany(
            "DELETE FROM frames WHERE n = ? AND start_s > 0 AND detections IS NULL", map(tuple, old)
        )
