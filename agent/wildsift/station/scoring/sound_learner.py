"""A recorder's model. It names species and discards nothing."""

import json
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from wildsift.core.records import Deployment
from wildsift.core.terms import Method, Strategy
from wildsift.learning.kernel import Floats
from wildsift.learning.species.sound import SpeciesModel, species_in
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.media.sound.ranges import NoRangesError
from wildsift.mqtt.messages import ModelReport
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import Scope, Scored, labelled, newest, save_detections, stack
from wildsift.station.db.visits import renames
from wildsift.station.scoring.learner import Learner, Picks


class SoundLearner(Learner):
    """Detects species in segments, by a SpeciesModel."""

    def __init__(
        self,
        store: Store,
        embedder: SoundEmbedder,
        method: Method,
        absent_by_recorder: Mapping[str, set[str]],
        scope: Scope,
    ) -> None:
        rows, species = [], []
        known_as = _as_the_model_knows(renames(store), embedder.species)
        for row in labelled(store, scope):
            if (names := species_in(row.label, json.loads(row.species))) is not None:
                rows.append(row)
                species.append({known_as.get(name, name) for name in names})
        super().__init__(store, scope, f"{embedder.id}/{method}", rows)
        self._width = width = stack(newest(store, scope, 1)).shape[1]
        absent = set.intersection(*(absent_by_recorder.get(name, set()) for name in scope.cameras))
        self._digest.update("".join([*sorted(absent), *map(repr, known_as.items())]).encode())
        self._species = SpeciesModel(
            method, stack(rows, width), species, embedder.prior, (), absent
        )
        self._common_names = embedder.species

    def outgrown_by(self, frames: int) -> bool:
        """Only labels change it, unless it was fitted before there was a vector to size it by."""
        return not self._width

    def score(self, frames: Sequence[Scored]) -> None:
        for frame, found in zip(frames, self._species.detect(stack(frames)), strict=True):
            save_detections(self.store, frame, self.model, found)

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


def _as_the_model_knows(renamed: Mapping[str, str], own: Collection[str]) -> dict[str, str]:
    """One name for all that a species has had: the model's own, so that its scores still count."""
    back = {new: old for old, new in renamed.items() if old in own and new not in own}
    return back | {old: back.get(new, new) for old, new in renamed.items()}


def absent_by_recorder(
    store: Store, embedder: SoundEmbedder, deployments: Mapping[str, Deployment]
) -> dict[str, set[str]]:
    """The species that do not occur at each place. Without the range model, an alert."""
    try:
        return {name: embedder.absent_at(place) for name, place in deployments.items()}
    except NoRangesError as error:
        store.alert("ranges", str(error))
        return {}
