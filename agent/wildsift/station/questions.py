"""When to ask, how much, and from which frames to choose."""

import sqlite3

import numpy as np

from wildsift.station.asking import Asking
from wildsift.station.learners import Learners
from wildsift.station.settings import StationSettings
from wildsift.station.store import Store
from wildsift.station.vectors import stack
from wildsift.terms import DAY, Light

POOL = 1000
BATCH = 5  # More at once would be picked without knowing the first ones' answers.
PATIENCE_S = 3600.0  # Unanswered questions hold the next batch back this long, and no longer.


class Questions:
    def __init__(
        self,
        store: Store,
        settings: StationSettings,
        learners: Learners,
        asking: Asking,
        rng: np.random.Generator,
    ) -> None:
        self._store = store
        self._settings = settings
        self._learners = learners
        self._asking = asking
        self._rng = rng
        self._due: dict[tuple[str, Light | None], float] = {}

    def notice(self, camera: str, light: Light | None) -> None:
        """There are new frames or labels."""
        self._due[camera, light] = float("-inf")

    def ask(self, per_day: int) -> bool:
        """Ask what is due. False if nothing was."""
        now, asked = self._store.clock(), 0
        for (camera, light), due in self._due.items():
            if now >= due:
                self._due[camera, light] = now + PATIENCE_S
                asked += self._ask(camera, light, self._allowance(camera, light, per_day))
        return bool(asked)

    def _allowance(self, camera: str, light: Light | None, per_day: int) -> int:
        now = self._store.clock()
        today, waiting, fresh = self._store.rows(
            "SELECT total(asked_at > ?), total(open), total(open AND asked_at > ? AND light IS ?)"
            " FROM questions JOIN frames USING (n) WHERE questions.camera = ?",
            *(now - DAY, now - PATIENCE_S, light, camera),
        )[0]
        return int(min(per_day - today, self._settings.questions.max_open - waiting, BATCH - fresh))

    def _ask(self, camera: str, light: Light | None, count: int) -> int:
        if count <= 0 or not (pool := self._pool(camera, light)):
            return 0
        vectors = stack(pool)
        picks = self._learners.of(camera, light).pick(
            vectors,
            count,
            stack(self._pending(camera, light), vectors.shape[1]),
            self._settings.strategy,
            self._rng,
        )
        return sum(bool(self._asking.ask(pool[index]["n"], value)) for index, value in picks)

    def _pool(self, camera: str, light: Light | None) -> list[sqlite3.Row]:
        return self._store.rows(
            "SELECT n, vector FROM vectors JOIN frames USING (n) WHERE vectors.camera = ?"
            " AND vectors.light IS ? AND place IN ('folder', 'quarantine') AND flaw IS NULL"
            " AND id NOT IN (SELECT frame FROM labels) AND n NOT IN (SELECT n FROM questions)"
            " AND burst NOT IN (SELECT burst FROM labels CROSS JOIN frames ON id = frame"
            " WHERE label = 'person') ORDER BY n DESC LIMIT ?",
            *(camera, light, POOL),
        )

    def _pending(self, camera: str, light: Light | None) -> list[sqlite3.Row]:
        """Frames whose near-duplicates are not worth asking: open, or answered "unsure"."""
        return self._store.rows(
            "SELECT vector FROM vectors WHERE camera = ? AND light IS ? AND n IN"
            " (SELECT n FROM questions WHERE open UNION SELECT n FROM labels"
            " CROSS JOIN frames ON id = frame WHERE label = 'unsure') ORDER BY n DESC LIMIT 200",
            camera,
            light,
        )
