"""The recent frames that a picture model is fitted to, beside its labels."""

import json

import numpy as np

from wildsift.learning.empties.policy import RECENT
from wildsift.learning.kernel import Floats
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import Scope, stack

_USUAL_LIFE = 200  # In new frames.
_MAX_RESCORES = 20  # For each new frame, on average: a new sample has every frame scored again.


class Sample:
    """Recent vectors, stored so that a restart gives the same model though frames come and go."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self._store = store
        self._scope = json.dumps(scope.cameras), scope.light
        self._key = json.dumps([scope.cameras, scope.light])
        self._life = f"sample life {self._key}"  # A fact, so that counting rewrites no vectors.

    def for_labels(self, digest: str) -> Floats:
        """Oldest first. Taken anew for labels with another digest, or once it is outgrown."""
        store = self._store
        stored = store.row(
            "SELECT * FROM samples WHERE (scope, lessons) = (?, ?)", self._key, digest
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
                "REPLACE INTO samples VALUES (?, ?, ?, ?)", self._key, digest, len(rows), vectors
            )
        total = store.value(f"SELECT count(*) FROM {scope}", *self._scope)
        store.remember(self._life, max(min(total // 4, _USUAL_LIFE), total // _MAX_RESCORES))
        return stack(rows)

    def outgrown_by(self, frames: int) -> bool:
        """Count new frames. True once the sample no longer stands for the camera."""
        life: int = self._store.recall(self._life, 0) - frames
        self._store.remember(self._life, life)
        return life < 0
