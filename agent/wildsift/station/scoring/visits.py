"""Names every visit: by what a person has said, or else by the station's one species model."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from wildsift.core.errors import UnreadableError
from wildsift.core.names import Spelling
from wildsift.core.records import Naming
from wildsift.core.visits import FRAMES_A_VISIT, SURE, animal_frames, naming_by_labels
from wildsift.learning.kernel import Floats
from wildsift.learning.species.visits import VisitModel, pack, unpack
from wildsift.media.picture.crops import CropEmbedder
from wildsift.media.picture.medium import read_original
from wildsift.models.layout import CLOSE
from wildsift.station.db import people, visits
from wildsift.station.db.folders import Folder
from wildsift.station.db.frames import Frame, boxes_of
from wildsift.station.db.records import as_record
from wildsift.station.db.store import Store
from wildsift.station.db.visits import Visit
from wildsift.station.ingest.frames import original_of

_SLICE_S = 0.5
_CHUNK = 500
_LONG_BACKLOG = 30  # Files.
_NEWEST = 2**62


class VisitNamer:
    """Keeps each visit's vector and name up to date. It has no say in what is discarded."""

    def __init__(
        self, store: Store, folders: Mapping[int, Folder], crops: CropEmbedder | None
    ) -> None:
        self._store = store
        self._folders = folders
        self._crops = crops
        self.embedder = crops.id if crops else None
        self.on_settled: Callable[[int], None] = lambda burst: None  # It needs no more asking.
        self.has_news = True  # Since questions were last chosen.
        self._model: VisitModel | None = None
        self._below: int | None = _NEWEST  # Visits before this burst may have an older name.

    @property
    def model(self) -> VisitModel:
        if self._model is None:
            rows = visits.examples(self._store, self.embedder or "")
            renames, spell = visits.renames(self._store), Spelling({})
            species = [spell(renames.get(row.species, row.species)) for row in rows]
            self._model = VisitModel(unpack([row.vector for row in rows]), species)
        return self._model

    @property
    def up_to_date(self) -> bool:
        return self._below is None and not visits.any_due(self._store)

    def relearn(self) -> None:
        self._model, self._below, self.has_news = None, _NEWEST, True

    def work(self, backlog: bool) -> bool:
        """A slice of the bursts that have changed, or else of those with an older name."""
        # Second looks would hold up the sifting of a whole card, so they are made up for after it.
        looks = not (backlog and visits.files_wait(self._store, _LONG_BACKLOG))
        if not looks:
            self._store.forget("visit embedder")
        elif self.embedder and self._store.recall("visit embedder") != self.embedder:
            visits.look_again(self._store, self.embedder)
            self._store.remember("visit embedder", self.embedder)
        deadline, seen = time.monotonic() + _SLICE_S, []
        while time.monotonic() < deadline and (burst := visits.take_due(self._store)) is not None:
            self._review(burst, looks)
            seen.append(burst)
        if seen:
            self.has_news = True
            self._name(visits.numbered(self._store, seen))
        elif self._below is not None:
            chunk = visits.unnamed(self._store, self.embedder or "", self._below, _CHUNK)
            self._below = chunk[-1].burst if len(chunk) == _CHUNK else None
            self._name(chunk)
            return bool(chunk)
        return bool(seen)

    def _review(self, burst: int, looks: bool) -> None:
        store, old = self._store, visits.find(self._store, burst)
        members = people.pictures_of(store, burst)
        records = [as_record(store.db, frame) for frame in members]
        answer = visits.answer_for(store, burst)
        naming = naming_by_labels(records, answer.naming if answer else None) or Naming()
        for record in records:
            record.naming = naming
        best = [members[index] for index in animal_frames(records)[:FRAMES_A_VISIT]]
        numbers, look = [frame.n for frame in best], self._look(best, old, looks)
        before = visits.naming_of(old) if old else Naming()
        if look[1] and "person" not in (naming.named_by, before.named_by):
            naming.species = before.species  # Until the model has seen it again.
        if not best or naming.named_by == "person":
            self.on_settled(burst)
        if not (members and (best or answer)):
            visits.remove(store, burst)
        elif not old or (numbers, look, naming) != (visits.frames_of(old), _look_of(old), before):
            visits.put(store, burst, members[0].camera, numbers, *look, naming)
        else:
            return
        if "person" in (naming.named_by, before.named_by):
            self.relearn()
            people.screen_again(store, [burst])  # Its vector is about to go to the fleet.
        if naming != before or naming.named_by == "person":
            visits.report(store, burst)

    def _look(
        self, best: Sequence[Frame], old: Visit | None, looks: bool
    ) -> tuple[str | None, str | None]:
        """The embedder and the packed vector. Without a new look, those from before."""
        same_frames = old and visits.frames_of(old) == [frame.n for frame in best]
        if old and same_frames and old.embedder == self.embedder:
            return _look_of(old)
        vectors: list[Floats] = []
        for frame in best if looks else ():
            with suppress(OSError, UnreadableError):
                if self._crops and (boxes := boxes_of(frame)):
                    data = read_original(original_of(frame, self._folders))
                    vectors.append(self._crops.embed(data, boxes[0], CLOSE).vector)
        if vectors:
            return self.embedder, pack(np.array(vectors))
        return _look_of(old) if old and best else (None, None)

    def _name(self, rows: Sequence[Visit]) -> None:
        namings = ((row, visits.naming_of(row)) for row in rows if row.embedder == self.embedder)
        open_ = [(row, old) for row, old in namings if row.vector and old.named_by == "model"]
        if not open_:
            return
        found = self.model.name(unpack([row.vector or "" for row, _ in open_]))
        for (row, old), species in zip(open_, found, strict=True):
            if species != old.species:
                visits.set_naming(
                    self._store, row.burst, old.model_copy(update={"species": species})
                )
            # A metered link cannot carry every small change of a probability.
            if _gist(species) != _gist(old.species):
                visits.report(self._store, row.burst, only_animals=True)


def _look_of(visit: Visit) -> tuple[str | None, str | None]:
    return visit.embedder, visit.vector


def _gist(species: Mapping[str, float]) -> dict[str, bool]:
    return {name: probability >= SURE for name, probability in species.items()}
