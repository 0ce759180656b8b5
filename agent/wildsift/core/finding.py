"""What a frame shows, and who says so."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from wildsift.core.records import Record
from wildsift.core.terms import Label

# A kept frame counts as not empty only above this: a model that knows nothing says just 0.5.
LIKELY = 0.5

Observation = Label | Literal["unclassified"]


class Finding(NamedTuple):
    observation: Observation
    probability: float | None  # The model's, for this observation.
    species: dict[str, float]
    decided_by: Literal["person", "model"] | None
    subject: Literal["animal", "person", "vehicle"]  # What it holds if it is not empty.


def find(record: Record, burst_labels: Collection[str]) -> Finding:
    """The model only tells empty from not empty, so what a person saw in the burst names it."""
    subject = _subject([record.label] if record.label in _SUBJECTS else burst_labels)
    if record.label:
        named = record.species if record.label == "animal" else []
        return Finding(record.label, None, dict.fromkeys(named, 1.0), "person", subject)
    if record.verdict == "unreadable":
        return Finding("unclassified", None, {}, None, subject)
    if record.medium == "sound":
        if record.detections:
            best = max(record.detections.values())
            return Finding("animal", best, record.detections, "model", "animal")
        if record.model:  # It misses too many faint calls to vouch for silence.
            return Finding("unsure", None, {}, "model", subject)
        return Finding("unclassified", None, {}, None, subject)
    p_animal = record.p_animal
    if record.verdict == "empty":
        return Finding("empty", None if p_animal is None else 1 - p_animal, {}, "model", subject)
    if p_animal is None:
        return Finding("unclassified", None, {}, None, subject)
    if p_animal > LIKELY:
        return Finding(subject, p_animal, {}, "model", subject)
    return Finding("unsure", None, {}, "model", subject)


_SUBJECTS: tuple[Literal["person", "animal", "vehicle"], ...] = ("person", "animal", "vehicle")


def _subject(labels: Collection[str | None]) -> Literal["animal", "person", "vehicle"]:
    return next((subject for subject in _SUBJECTS if subject in labels), "animal")
