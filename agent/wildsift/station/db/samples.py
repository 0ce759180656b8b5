"""The recent frames that a picture model is fitted to, beside its labels."""

import json
from collections.abc import Sequence

import numpy as np

from wildsift.core.terms import Light
from wildsift.learning.empties.policy import RECENT
from wildsift.learning.kernel import Floats
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import stack

_USUAL_LIFE = 200  # In new frames.
_MAX_RESCORES = 20  # For each new frame, on average: a new sample has every frame scored again.


class Sample:
    """It is stored, so that a restart gives the same model though frames have come and gone."""

    def __init__(self, store: Store, cameras: Sequence[str], light: Light | None) -> None:
        self._store = store
        self._scope = json.dumps(cameras), light
        self._key = json.dumps([cameras, light])
        self._life = f"sample life {self._key}"  # A fact, so that counting rewrites no vectors.

    def for_lessons(self, lessons: str) -> Floats:
        """Oldest first. Taken anew if these lessons have no sample yet, or it is outgrown."""
        store = self._store
        stored = store.row(
            "SELECT * FROM samples WHERE (scope, lessons) = (?, ?)", self._key, lessons
        )
        if stored and store.recall(self._life, -1) >= 0:
            return (
                np.frombuffer(stored["vectors"], "<f2")
                .astype(np.float32)
                .reshape(stored["count"], -1)
            )
        scope = "vectors WHERE camera IN (SELECT value FROM json_each(?)) AND light IS ?"
        rows = store.rows(
            f"SELECT vector FROM vectors WHERE n IN (SELECT n FROM {scope} ORDER BY n DESC LIMIT ?)"
            " ORDER BY n",
            *(*self._scope, RECENT),
        )
        if rows:
            vectors = b"".join(row["vector"] for row in rows)
            store.write(
                "REPLACE INTO samples VALUES (?, ?, ?, ?)", self._key, lessons, len(rows), vectors
            )
        total = store.value(f"SELECT count(*) FROM {scope}", *self._scope)
        store.remember(self._life, max(min(total // 4, _USUAL_LIFE), total // _MAX_RESCORES))
        return stack(rows)

    def outgrown_by(self, frames: int) -> bool:
        """Count new frames. True once the sample no longer stands for the camera."""
        life: int = self._store.recall(self._life, 0) - frames
        self._store.remember(self._life, life)
        return life < 0
