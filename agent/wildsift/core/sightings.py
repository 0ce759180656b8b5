"""What records show, reduced to what counting needs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

from wildsift.core.bursts import seconds
from wildsift.core.finding import Finding, Observation, find
from wildsift.core.records import Record
from wildsift.core.terms import Medium

UNNAMED = "unknown animal"

Decider = Literal["person", "model", "unstated", "nobody"]


class Sighting(NamedTuple):
    """One species, or one other observation, in one record or in several of one burst."""

    camera: str
    time: datetime
    observation: Observation
    species: str | None  # Every animal has one, if only UNNAMED.
    decided_by: Decider
    burst: str | None = None  # Unique within the camera.
    medium: Medium = "picture"
    time_guessed: bool = False  # Then its hour means nothing.
    individuals: int | None = None  # The most that were counted at once.
    length_s: float = 0
    records: int = 1
    further: bool = False  # Its records already count with another species.
    camera_time: datetime | None = None  # Given where `time` is corrected already.


def sightings_in(records: Iterable[Record]) -> Iterator[Sighting]:
    """The records of a burst must follow each other. Times stay uncorrected."""
    for _, members in groupby(records, lambda record: (record.camera, record.burst)):
        burst = list(members)
        labels = {record.label for record in burst if record.label}
        yield from condense(
            seen
            for record in burst
            for seen in sightings_of(record, find(record, labels), _moment(record))
        )


def best_of(burst: Sequence[Record]) -> int:
    """The index of the record that is surest to show its animal."""
    ranks = [(r.label == "animal", r.label is None, r.p_animal or 0) for r in burst]
    return ranks.index(max(ranks))


def _moment(record: Record) -> datetime:
    try:
        return record.taken + timedelta(seconds=record.start_s or 0)
    except OverflowError:  # A broken clock, at the very edge of the calendar.
        return record.taken


def sightings_of(record: Record, finding: Finding, time: datetime) -> Iterator[Sighting]:
    """`time` is that of the picture, or of the segment within its recording."""
    segment = record.start_s is not None
    decided_by: Decider = finding.named_by or finding.decided_by or "nobody"
    # A segment without a detection is the model's answer; a doubtful picture is nobody's.
    if finding.observation == "unsure" and not (segment and decided_by == "model"):
        decided_by = "nobody"
    names: Iterable[str | None] = [None]
    if finding.observation == "animal":
        names = finding.species or [UNNAMED]
    for number, species in enumerate(names):
        yield Sighting(
            record.camera,
            time,
            finding.observation,
            species,
            decided_by,
            record.frame if segment else str(record.burst),
            record.medium,
            record.time_source == "file",
            finding.individuals if len(finding.species) < 2 else None,  # Of all species.
            further=number > 0,
        )


def condense(sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    """Join like sightings of a burst that follow each other.

    An unnamed animal in a burst that has a named one is taken for that one.
    """
    for (_, key), members in groupby(sightings, lambda one: (one.camera, one.burst)):
        if key is None:
            yield from members
            continue
        burst = list(members)
        if len(burst) == 1:
            yield from burst
            continue
        named = next((one.species for one in burst if one.species not in (None, UNNAMED)), UNNAMED)
        alike: dict[tuple[str | None, object], list[Sighting]] = {}
        for one in burst:
            species = named if one.species == UNNAMED else one.species
            kind = one.observation, one.decided_by, one.further, one.time_guessed
            alike.setdefault((species, kind), []).append(one)
        for (species, _), group in alike.items():
            yield _joined(group, species)


def _joined(group: list[Sighting], species: str | None) -> Sighting:
    starts = [seconds(one.time) for one in group]
    first = min(starts)
    return group[starts.index(first)]._replace(
        species=species,
        length_s=max(start + one.length_s for start, one in zip(starts, group, strict=True))
        - first,
        records=sum(one.records for one in group),
        individuals=max(one.individuals or 0 for one in group) or None,
    )
