"""A recorder's model. It names species and discards nothing."""

import json
import sqlite3
from collections.abc import Sequence

import numpy as np

from wildsift.core.terms import Method, Strategy
from wildsift.learning.kernel import Floats
from wildsift.learning.species.sound import SpeciesModel, species_in
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.mqtt.messages import ModelReport
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import stack
from wildsift.station.scoring.learner import Learner, Picks, Scope


class SoundLearner(Learner):
    def __init__(self, store: Store, scope: Scope, ear: SoundEmbedder, method: Method) -> None:
        lessons, species = [], []
        for row in scope.labelled(store):
            if (names := species_in(row["label"], json.loads(row["species"]))) is not None:
                lessons.append(row)
                species.append(names)
        super().__init__(store, scope, f"{ear.id}/{method}", lessons)
        self._width = width = stack(scope.select(store, "vector", "LIMIT 1")).shape[1]
        self._species = SpeciesModel(method, stack(lessons, width), species, ear.prior)
        self._common_names = ear.species

    def outgrown_by(self, frames: int) -> bool:
        """Only labels change it, unless it was fitted before there was a vector to size it by."""
        return not self._width

    def score(self, frames: Sequence[sqlite3.Row]) -> None:
        for frame, found in zip(frames, self._species.detect(stack(frames)), strict=True):
            changed = found.keys() != json.loads(frame["detections"] or "{}").keys()
            self.store.write(  # NULL means that nothing was ever detected, or reported.
                "UPDATE frames SET model = ?, detections = ?, unreported = unreported OR ?"
                " WHERE n = ?",
                self.model,
                json.dumps(found) if found or frame["detections"] else None,
                changed,
                frame["n"],
            )

    def pick(
        self,
        pool: Floats,
        count: int,
        pending: Floats,
        strategy: Strategy,
        rng: np.random.Generator,
    ) -> Picks:
        return self._species.pick(pool, count, pending, strategy, rng)

    def suggest(self, vector: Floats) -> dict[str, str]:
        return {name: self._common_names.get(name, name) for name in self._species.suggest(vector)}

    def report(self, camera: str) -> ModelReport:
        named = len(self._species.named)
        return self._report(
            camera, summary=f"Listens and keeps every recording. People have named {named} species."
        )
