"""A season's CSV files."""

from collections.abc import Callable, Iterator

from wildsift.core.sightings import UNNAMED
from wildsift.results.season import Occasions, Season

Rows = Iterator[list[object]]  # The first is the header.


def _events(season: Season, _: Occasions) -> Rows:
    yield ["camera", "species", "start", "end", "records", "count", "decided_by", "time_guessed"]
    for camera in season.cameras:
        for event in camera.events:
            if event.deployed:
                start = event.start.isoformat(timespec="seconds")
                lasts = event.end_s > event.start_s
                yield [
                    *(camera.name, event.species, start),
                    event.end.isoformat(timespec="seconds") if lasts else start,
                    *(event.records, event.individuals, event.decided_by),
                    "true" if event.time_guessed else "false",
                ]


def _rates(season: Season, _: Occasions) -> Rows:
    yield ["camera", "species", "events", "trap_nights", "per_100_nights"]
    for camera in season.cameras:
        for species in season.events:
            if season.could_detect(camera, species):
                rate = season.rate(camera, species)
                yield [
                    camera.name,
                    species,
                    rate.events,
                    *_rounded(rate.nights, rate.per_100_nights),
                ]


def _activity(season: Season, _: Occasions) -> Rows:
    yield ["species", "hour", "events"]
    for species in season.events:
        for hour, events in enumerate(season.activity(species)):
            yield [species, hour, events]


def _timeline(season: Season, occasions: Occasions) -> Rows:
    yield ["species", "occasion", "events", "trap_nights"]
    for species in season.events:
        events, effort = occasions.events(species), occasions.effort(species)
        for start, count, nights in zip(occasions.starts, events, effort, strict=True):
            yield [species, start, count if count or nights else None, *_rounded(nights)]


def _detections(season: Season, occasions: Occasions) -> Rows:
    yield ["species", "camera", *occasions.starts]
    for species in season.events:
        for camera in season.able(species) if species != UNNAMED else ():
            row = occasions.detections(camera, species)
            yield [species, camera.name, *("NA" if cell is None else cell for cell in row)]


def _effort(season: Season, occasions: Occasions) -> Rows:
    yield ["camera", "effort_from", "trap_nights", *occasions.starts]
    for camera in season.cameras:
        row = occasions.nights[camera.name]
        source = "records" if camera.effort_from_records else "deployment"
        yield [camera.name, source if camera.periods else None, *_rounded(camera.nights, *row)]


def _rounded(*values: float | None) -> list[float | None]:
    return [None if value is None else round(float(value), 3) for value in values]


TABLES: dict[str, Callable[[Season, Occasions], Rows]] = {
    "events.csv": _events,
    "rates.csv": _rates,
    "activity.csv": _activity,
    "timeline.csv": _timeline,
    "detections.csv": _detections,
    "effort.csv": _effort,
}
