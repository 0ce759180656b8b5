"""Names the visits on a card from those that the labels name, across all its cameras."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wildsift.core.finding import find
from wildsift.core.names import Spelling, near_miss, rename_in
from wildsift.core.records import Naming, Record
from wildsift.core.visits import FRAMES_A_VISIT, SURE, animal_frames, naming_by_labels
from wildsift.learning.species.visits import VisitModel, unpack
from wildsift.offline.pictures import Frame, original_of
from wildsift.offline.visits import NO_SECOND_LOOK, embed_visits

COLUMNS = ("species", "probability", "decided_by")
_LISTED = 15
_CHUNK = 1000

Burst = Sequence[tuple[Frame, Record]]


def name_visits(bursts: Sequence[Burst], model: Path | None) -> list[str]:
    """Give each visit's records their naming. Returns the summary's lines."""
    spell, visits, crops = Spelling({}), [], []
    for burst in bursts:
        records = [rename_in(record, spell) for _, record in burst]
        best = [burst[index] for index in animal_frames(records)[:FRAMES_A_VISIT]]
        naming = naming_by_labels(records) or Naming()
        for record in records:
            record.naming = naming
        if boxed := [(original_of(f), f.content.boxes[0]) for f, _ in best if f.content.boxes]:
            visits.append(naming)
            crops.append(boxed)
    if (packed := embed_visits(crops, model)) is None:
        return [NO_SECOND_LOOK]

    examples = [at for at, naming in enumerate(visits) if len(naming.species) == 1]
    names = [name for at in examples for name in visits[at].species]
    learnt = VisitModel(unpack([packed[at] for at in examples]), names)
    rest = [at for at, naming in enumerate(visits) if naming.named_by == "model"]
    for start in range(0, len(rest), _CHUNK):
        chunk = rest[start : start + _CHUNK]
        for at, found in zip(chunk, learnt.name(unpack([packed[at] for at in chunk])), strict=True):
            visits[at].species = found
    return _summary(visits)


def species_cells(record: Record, burst_labels: Sequence[str]) -> list[object]:
    """For COLUMNS. Several species, which only a person gives, share the cell."""
    found = find(record, burst_labels)
    probability = max(found.species.values()) if found.named_by == "model" else None
    return ["; ".join(found.species), probability, found.named_by]


def _summary(visits: Sequence[Naming]) -> list[str]:
    people = Counter(name for one in visits if one.named_by == "person" for name in one.species)
    guesses = [item for one in visits if one.named_by == "model" for item in one.species.items()]
    totals = people + Counter(name for name, _ in guesses)
    unknown = sum(not one.species for one in visits)
    lines = [
        f"visits: {len(visits):,}, named by the model: {len(guesses):,}"
        f" ({sum(p >= SURE for _, p in guesses):,} at {SURE} or more), unknown: {unknown:,}"
    ]
    for name, count in totals.most_common(_LISTED):
        lines.append(f"{count:>8,}  {name} ({people[name]:,} labelled)")
    for name in (name for name, count in people.items() if count == 1):
        if meant := near_miss(name, (other for other in people if people[other] > 1)):
            lines.append(f"One visit is labelled {name}, which is nearly {meant}. Is it a slip?")
    return lines
