"""A visit is a burst that shows an animal: which frames stand for it, and what labels call it."""

from collections.abc import Sequence

from wildsift.core.boxes import Box
from wildsift.core.finding import find
from wildsift.core.records import Naming, Record

FRAMES_A_VISIT = 3  # Each costs a close look.
SURE = 0.9  # A probability from which a name is worth counting on.


def animal_frames(burst: Sequence[Record]) -> list[int]:
    """The indices of the frames that show an animal, best first. A person's burst has none."""
    labels = [record.label for record in burst if record.label]
    found = [find(record, labels).observation for record in burst]
    if "person" in found:
        return []
    animals = [index for index, observation in enumerate(found) if observation == "animal"]
    return sorted(animals, key=lambda at: (-prominence(burst[at].boxes), burst[at].frame))


def prominence(boxes: Sequence[Box]) -> float:
    """A large, sure box is best. That takes no labels, so answers seldom change the choice."""
    return sum(box.confidence * box.width * box.height for box in boxes[:1])


def naming_by_labels(burst: Sequence[Record], answered: Naming | None = None) -> Naming | None:
    """The species in its frames' labels, unless the visit as a whole was `answered` since."""
    named = [record for record in burst if record.label == "animal" and record.species]
    if not named:
        return answered
    newest = max(named, key=lambda record: record.revision or 0)
    if answered and answered.named_by == "person" and answered.revision > (newest.revision or 0):
        return answered
    return Naming(
        species={name: 1.0 for record in named for name in record.species},
        named_by="person",
        count=answered.count if answered else None,
        by=newest.labelled_by,
        revision=answered.revision if answered else 0,
    )
