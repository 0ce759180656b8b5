"""What a frame shows, and who says so."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, get_args

from wildsift.core.boxes import Box
from wildsift.core.records import Naming, Record
from wildsift.core.terms import Label

# A kept frame counts as not empty only above this: a model that knows nothing says just 0.5.
LIKELY = 0.5

Observation = Label | Literal["unclassified"]
Decider = Literal["person", "model"]
Subject = Literal["person", "animal", "vehicle"]  # In a mixed burst, the first of these counts.


class Finding(NamedTuple):
    """What every page, count and export says of a frame."""

    observation: Observation
    probability: float | None  # The model's, for this observation.
    species: dict[str, float]  # With its probability. An animal without any is an unknown one.
    decided_by: Decider | None  # A person only if the model had no part in it.
    subject: Subject  # What it holds if it is not empty.
    named_by: Decider | None = None  # Who gave the species, for this frame or for its visit.
    individuals: int | None = None  # In the visit, if a person has counted them.


def reported_boxes(boxes: Sequence[Box], label: Label | None, p_animal: float | None) -> list[Box]:
    """Every picture has a likeliest place for an animal, which means nothing in an empty one."""
    shows = label != "empty" and (label in get_args(Subject) or (p_animal or 0) > LIKELY)
    return [box for box in boxes if shows or box.category != "animal"]


def find(record: Record, burst_labels: Collection[str]) -> Finding:
    """The model only tells empty from not empty, so what a person saw in the burst names it."""
    seen = [record.label] if record.label in get_args(Subject) else burst_labels
    subject: Subject = next((one for one in get_args(Subject) if one in seen), "animal")
    naming = record.naming
    if not record.label and naming and naming.named_by == "person" and naming.frame == record.frame:
        return _named(Finding("animal", None, {}, "person", "animal"), naming)
    if record.label in (None, "unsure"):  # People must not be shared along with what is unsure.
        if record.detected == "person":
            return guess(record)
        if subject == "person" and record.start_s is None:
            likely = record.p_animal if (record.p_animal or 0) > LIKELY else None
            return Finding(subject, likely, {}, "model", subject)
    if not record.label:
        return _named(guess(record, subject), naming)
    found = Finding(record.label, None, {}, "person", subject)
    if record.label == "animal" and record.species:
        species = dict.fromkeys(record.species, 1.0)
        return found._replace(
            species=species, named_by="person", individuals=naming.count if naming else None
        )
    return _named(found, naming)


def _named(found: Finding, naming: Naming | None) -> Finding:
    """A visit's species holds for each of its frames that shows an animal."""
    if not naming or found.observation != "animal" or found.species:
        return found
    found = found._replace(individuals=naming.count)
    if not naming.species:
        return found
    decided_by = "model" if naming.named_by == "model" else found.decided_by
    return found._replace(species=naming.species, named_by=naming.named_by, decided_by=decided_by)


def guess(record: Record, subject: Subject = "animal") -> Finding:
    """The model's own finding, whether or not a label overrules it."""
    p_animal = record.p_animal
    if detected := record.detected:  # A frame without a box of its own has it from its burst.
        own = (box.confidence for box in record.boxes if box.category == detected)
        return Finding(detected, max(own, default=None), {}, "model", detected)
    if record.verdict == "unreadable":
        return Finding("unclassified", None, {}, None, subject)
    if record.detections:
        best = max(record.detections.values())
        return Finding("animal", best, record.detections, "model", "animal", "model")
    empty = record.verdict == "empty"
    if record.label:  # The verdict then follows the label, and only the odds are the model's.
        empty = p_animal is not None and p_animal < LIKELY
    if empty:
        return Finding("empty", None if p_animal is None else 1 - p_animal, {}, "model", subject)
    if p_animal is not None and p_animal > LIKELY:
        return Finding(subject, p_animal, {}, "model", subject)
    if p_animal is None and not (record.medium == "sound" and record.model):
        return Finding("unclassified", None, {}, None, subject)
    # Also a segment without detections: the model misses too many faint calls to vouch for silence.
    return Finding("unsure", None, {}, "model", subject)
