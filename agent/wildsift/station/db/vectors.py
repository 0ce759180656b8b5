"""Frames' vectors, the scores that models give them, and the queue of frames to embed again."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, get_args

import numpy as np

from wildsift.core.terms import Label, Light, Medium, Task
from wildsift.learning.empties.verdict import Assessment
from wildsift.learning.kernel import Floats
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store

MAX_VECTORS = 50_000  # For each camera and light, beside labelled and quarantined frames.
_PRUNE_EVERY = 997  # A prime, so that it comes to each of several cameras that take turns.
_SCORED = (
    "SELECT n, burst, vector, vectors.camera, vectors.light, model, score, looks_empty, opinion,"
    " detections, (SELECT label FROM labels WHERE frame = id) AS label"
    " FROM vectors JOIN frames USING (n)"
)


class Scope(NamedTuple):
    """Which frames a model is for, and what it learns of them."""

    cameras: tuple[str, ...]
    light: Light | None  # None for a medium that has none.
    medium: Medium
    task: Task


class Vector(Protocol):
    n: int
    burst: int
    vector: bytes


class Scored(Vector, Protocol):
    camera: str
    light: Light | None
    model: str | None  # None until it is scored.
    looks_empty: bool
    opinion: str
    detections: str | None
    label: Label | None


class Labelled(Vector, Protocol):
    label: Label
    revision: int | None
    species: str  # A JSON list.
    path: bytes
    missed: bool  # An audit found that the model alone would have discarded it.


def save_vector(store: Store, n: int, camera: str, light: Light | None, vector: Floats) -> None:
    blob = vector.astype("<f2").tobytes()
    store.write("REPLACE INTO vectors VALUES (?, ?, ?, ?)", n, camera, light, blob)
    store.write("UPDATE frames SET model = NULL, embed = 0 WHERE n = ?", n)
    if n % _PRUNE_EVERY == 0:
        _prune(store, camera)


def cameras_and_lights(store: Store) -> list[tuple[str, Light | None]]:
    return store.rows("SELECT DISTINCT camera, light FROM vectors")


def numbered(store: Store, numbers: Sequence[int]) -> list[Scored]:
    """Those of these frames that have a vector."""
    return store.rows(f"{_SCORED} WHERE n IN (SELECT value FROM json_each(?))", json.dumps(numbers))


def newest(
    store: Store, scope: Scope, count: int, below: int = 2**62, unless_model: str = ""
) -> list[Scored]:
    """Newest first, of the frames before `below` that another model, or none, has scored."""
    return store.rows(
        f"{_SCORED} WHERE vectors.camera IN ({','.join('?' * len(scope.cameras))})"
        " AND vectors.light IS ? AND n < ? AND model IS NOT ? ORDER BY n DESC LIMIT ?",
        *(*scope.cameras, scope.light, below, unless_model, count),
    )


def labelled(store: Store, scope: Scope) -> list[Labelled]:
    """In the order of the frames, so that the order of the answers does not change a model."""
    return store.rows(
        "SELECT n, burst, vector, label, revision, species, path, label != 'empty' AND n IN"
        " (SELECT n FROM audits WHERE judged_empty) AS missed FROM labels"
        " CROSS JOIN frames ON id = frame CROSS JOIN vectors USING (n) WHERE label IS NOT NULL"
        " AND vectors.camera IN (SELECT value FROM json_each(?)) AND vectors.light IS ?"
        " ORDER BY n",
        *(json.dumps(scope.cameras), scope.light),
    )


def stack(rows: Sequence[Any], width: int = 0) -> Floats:
    """The rows' `vector` column as a matrix, `width` wide if there are none."""
    values = np.frombuffer(b"".join(row["vector"] for row in rows), "<f2").astype(np.float32)
    return values.reshape(len(rows), len(rows[0]["vector"]) // 2 if rows else width)


def save_assessment(
    store: Store, n: int, model: str, found: Assessment, plainly_empty: bool
) -> None:
    store.write(
        "UPDATE frames SET model = ?, score = ?, p_animal = ?, looks_empty = ?,"
        " opinion = ?, plainly_empty = ? WHERE n = ?",
        *(model, found.score, found.p_animal, found.empty, found.opinion, plainly_empty, n),
    )


def save_detections(store: Store, frame: Scored, model: str, found: dict[str, float]) -> None:
    """They stay NULL until something is detected, and are reported when the species change."""
    changed = found.keys() != json.loads(frame.detections or "{}").keys()
    store.write(
        "UPDATE frames SET model = ?, detections = ?, unreported = unreported OR ? WHERE n = ?",
        *(model, json.dumps(found) if found or frame.detections else None, changed, frame.n),
    )


def embed_all_again(store: Store, medium: Medium) -> None:
    """Drop a medium's vectors and background history, and queue the frames that had either."""
    of_medium = "n IN (SELECT n FROM frames WHERE medium = ?)"
    store.write(
        f"UPDATE frames SET embed = 1 WHERE {of_medium} AND verdict != 'unreadable'"
        " AND (n IN (SELECT n FROM vectors) OR n IN (SELECT n FROM scenes)"
        " OR n IN (SELECT n FROM clip_samples))",
        medium,
    )
    for table in ("vectors", "scenes", "clip_samples"):
        store.write(f"DELETE FROM {table} WHERE {of_medium}", medium)


def next_queued(store: Store, medium: Medium) -> Frame | None:
    """The earliest taken of the frames that wait to be embedded again."""
    frame: Frame | None = store.row(
        "SELECT * FROM frames INDEXED BY frames_embed WHERE embed AND medium = ?"
        " ORDER BY seconds LIMIT 1",
        medium,
    )
    return frame


def queued_in(store: Store, burst: int) -> list[Frame]:
    return store.rows("SELECT * FROM frames WHERE burst = ? AND embed", burst)


def dequeue(store: Store, n: int) -> None:
    store.write("UPDATE frames SET embed = 0 WHERE n = ?", n)


def _prune(store: Store, camera: str) -> None:
    """Old frames that were kept stay kept, so they need no vector."""
    for light in (*get_args(Light), None):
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
        # Segments without detections go too, but for the first, which stands for its file.
        store.db.executemany(
            "DELETE FROM frames WHERE n = ? AND start_s > 0 AND detections IS NULL"
            " AND detected IS NULL AND NOT withheld",
            map(tuple, old),
        )
