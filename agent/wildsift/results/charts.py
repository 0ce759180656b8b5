"""The shapes of a season's charts. The template draws them, 100 units wide and high."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from wildsift.core.sightings import UNNAMED
from wildsift.core.words import day, plural
from wildsift.results.camera import CameraSeason
from wildsift.results.effort import Period
from wildsift.results.season import Occasions, Season

Link = Callable[..., str | None]  # From filters to the page of those visits, if there is one.

_MOST_BARS = 60


class Bar(NamedTuple):
    x: float
    width: float
    height: float = 100
    title: str = ""
    url: str | None = None
    kind: str = ""


class Cell(NamedTuple):
    events: str
    rate: float | None = None
    shade: int = 0
    url: str | None = None


def stretch(start: date, days: int) -> str:
    return day(start) if days == 1 else f"{day(start)} to {day(start + timedelta(days - 1))}"


def plotted_occasions(season: Season) -> Occasions:
    """Days or whole weeks, as many as are still easy to tell apart."""
    days = len(season.days)
    return Occasions(season, 1 if days <= _MOST_BARS else 7 * math.ceil(days / 7 / _MOST_BARS))


def activity_bars(season: Season, species: str, link: Link) -> list[Bar]:
    counts = season.activity(species)
    return [
        _bar(hour, 24, count / max(counts))._replace(
            title=f"{hour:02}:00 to {hour:02}:59: {plural(count, 'event')}",
            url=link(species=species, hour=hour),
        )
        for hour, count in enumerate(counts)
        if count
    ]


def timeline_bars(occasions: Occasions, species: str, link: Link) -> list[Bar]:
    """Stretches in which no camera watched are shaded, since they are no zeros."""
    counts, effort = occasions.events(species), occasions.effort(species)
    bars, length = [], occasions.length_days
    for place, (start, count) in enumerate(zip(occasions.starts, counts, strict=True)):
        when = stretch(start, length)
        if count:
            title = f"{when}: {plural(count, 'event')} in {effort[place]:,.0f} trap nights"
            url = link(species=species, start=start, end=start + timedelta(length - 1))
            bars.append(
                _bar(place, len(counts), count / max(counts))._replace(title=title, url=url)
            )
        elif not effort[place]:
            bars.append(
                _bar(place, len(counts), 1)._replace(title=f"{when}: no effort", kind="void")
            )
    return bars


def effort_bars(season: Season, camera: CameraSeason) -> Iterator[Bar]:
    def bar(period: Period, kind: str, what: str) -> Bar:
        start, end = (100 * (at - season.days[0]) / len(season.days) for at in period.days)
        title = f"{what}: {' to '.join(map(day, period.moments))}"
        return Bar(round(start, 2), round(max(end - start, 0.4), 2), title=title, kind=kind)

    for period in camera.periods:
        if period.from_records:
            yield bar(period, "inferred", "First to last record")
        else:
            yield bar(period, "", "Deployed")
    for period in camera.silences:
        yield bar(period, "outage", "No record")


def matrix_rows(
    season: Season, occasions: Occasions, species: str, link: Link
) -> Iterator[tuple[str, list[Bar]]]:
    """Each camera's row of the detection matrix. Like cells without a detection form one bar."""
    length, count = occasions.length_days, len(occasions.starts)
    for camera in season.able(species):
        row = occasions.detections(camera, species)
        edges = [at for at, cell in enumerate(row) if cell or not at or cell != row[at - 1]]
        bars = []
        for first, after in zip(edges, [*edges[1:], count], strict=True):
            if row[first] is not None:
                start, found = occasions.starts[first], row[first] == 1
                end = start + timedelta(length - 1)
                when = stretch(start, length * (after - first))
                bars.append(
                    Bar(
                        round(100 * first / count, 2),
                        round(100 * (after - first) / count - min(8 / count, 0.3), 2),
                        title=f"{when}: {'detected' if found else 'not detected'}",
                        url=link(species=species, camera=camera.name, start=start, end=end)
                        if found
                        else None,
                        kind="" if found else "absent",
                    )
                )
        yield camera.name, bars


def _bar(place: int, places: int, share: float) -> Bar:
    slot = 100 / places
    width = min(0.8 * slot, 8)
    return Bar(
        round(slot * (place + 0.5) - width / 2, 2), round(width, 2), round(max(100 * share, 3), 1)
    )


def rate_rows(
    season: Season, species: Sequence[str], link: Link
) -> Iterator[tuple[CameraSeason, list[Cell]]]:
    rates = {(c.name, name): season.rate(c, name) for c in season.cameras for name in species}
    highest = {
        name: max(rates[camera.name, name].per_100_nights or 0 for camera in season.cameras)
        for name in species
    }

    def cell(camera: CameraSeason, name: str) -> Cell:
        rate = rates[camera.name, name]
        if not season.could_detect(camera, name):
            return Cell("")
        if not rate.events:
            return Cell("?" if rate.events is None or UNNAMED in camera.days else "0")
        shade = max(math.ceil(3 * (rate.per_100_nights or 0) / (highest[name] or 1) - 1e-9), 1)
        url = link(species=name, camera=camera.name)
        return Cell(f"{rate.events:,}", rate.per_100_nights, shade, url)

    for camera in season.cameras:
        yield camera, [cell(camera, name) for name in species]
