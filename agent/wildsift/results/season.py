"""All cameras together: rates, activity, detections over time and the detection matrix."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from wildsift.core.deployments import Deployments, for_cameras
from wildsift.core.events import GAP_MINUTES
from wildsift.core.sightings import UNNAMED, Decider, Sighting
from wildsift.core.terms import Medium
from wildsift.results.camera import CameraSeason, camera_season
from wildsift.results.effort import Period

OCCASION_DAYS = 7


class Rate(NamedTuple):
    events: int | None  # None where records are missing, and a zero would claim too much.
    nights: float | None

    @property
    def per_100_nights(self) -> float | None:
        return 100 * self.events / self.nights if self.nights and self.events is not None else None


class Source(NamedTuple):
    """All that a season is made from. The mappings go by camera, but for the names."""

    sightings: Iterable[Sighting] = ()
    deployments: Deployments = {}
    notes: Sequence[str] = ()
    common_names: Mapping[str, str] = {}
    incomplete: Mapping[str, str] = {}  # Why some of its records are missing.
    heard_until_s: Mapping[str, float] = {}  # By default, now.
    media: Mapping[str, Medium] = {}  # For those without a record.


class Season:
    """The cameras of a study side by side, with what they add up to."""

    def __init__(self, cameras: Iterable[CameraSeason], gap_minutes: float, source: Source) -> None:
        self.cameras = sorted(cameras, key=lambda camera: camera.name.casefold())
        self.gap_minutes = gap_minutes
        self.incomplete, self.common_names = source.incomplete, source.common_names
        totals: Counter[str] = Counter()
        self.decided: Counter[Decider] = Counter()
        self._media: dict[str, set[Medium]] = defaultdict(set)
        for camera in self.cameras:
            totals.update({species: len(days) for species, days in camera.days.items()})
            self.decided += camera.decided
            for species, media in camera.species_media.items():
                self._media[species] |= media
        ranked = sorted(totals, key=lambda name: (name == UNNAMED, -totals[name], name))
        self.events = {species: totals[species] for species in ranked}  # The commonest first.

    def could_detect(self, camera: CameraSeason, species: str) -> bool:
        """A camera has not missed a bird that only recorders hear."""
        return not camera.media or not camera.media.isdisjoint(self._media[species])

    def able(self, species: str) -> list[CameraSeason]:
        return [camera for camera in self.cameras if self.could_detect(camera, species)]

    def rate(self, camera: CameraSeason, species: str) -> Rate:
        events, nights = len(camera.days.get(species, ())), camera.nights
        unknown = not events and (camera.name in self.incomplete or nights is None)
        return Rate(None if unknown else events, nights)

    def pooled_rate(self, species: str) -> Rate:
        return Rate(self.events[species], sum(camera.nights or 0 for camera in self.able(species)))

    def confirmed(self, species: str) -> int:
        return sum(camera.confirmed[species] for camera in self.cameras)

    def cameras_with(self, species: str) -> int:
        return sum(species in camera.days for camera in self.cameras)

    def activity(self, species: str) -> list[int]:
        """Events by the hour in which they began, less those whose time is guessed."""
        hours = [camera.hours[species] for camera in self.cameras if species in camera.hours]
        return [sum(counts[hour] for counts in hours) for hour in range(24)]

    @cached_property
    def days(self) -> range:
        """From the first to the last day of effort or events, as `date` ordinals."""
        ends = [int(day) for c in self.cameras for period in c.periods for day in period.days]
        ends += [end(days) for c in self.cameras for days in c.days.values() for end in (min, max)]
        return range(min(ends), max(ends) + 1) if ends else range(0)


class Occasions:
    """The season cut into stretches of equal length, the same for every camera."""

    def __init__(self, season: Season, length_days: int = OCCASION_DAYS) -> None:
        self._season, self.length_days = season, length_days
        self._firsts = season.days[::length_days]
        self.starts = [date.fromordinal(day) for day in self._firsts]
        self.nights = {camera.name: self._nights(camera.periods) for camera in season.cameras}
        self._effort: dict[tuple[str, ...], list[float]] = {}

    def events(self, species: str) -> list[int]:
        """Of all cameras."""
        counts = [0] * len(self.starts)
        days = chain.from_iterable(camera.days.get(species, ()) for camera in self._season.cameras)
        for day, count in Counter(days).items():
            counts[self._index(day)] += count
        return counts

    def effort(self, species: str) -> list[float]:
        """The trap nights of all cameras that could detect it."""
        able = tuple(camera.name for camera in self._season.able(species))
        if able not in self._effort:
            self._effort[able] = [*map(sum, zip(*(self.nights[n] for n in able), strict=True))]
        return self._effort[able]

    def detections(self, camera: CameraSeason, species: str) -> list[int | None]:
        """1 for a detection. 0 only where the camera watched and all it saw is accounted for."""
        complete = camera.name not in self._season.incomplete
        nights = zip(self.nights[camera.name], self._nights(camera.silences), strict=True)
        row = [0 if complete and deployed > silent + 1e-6 else None for deployed, silent in nights]
        for day in {*camera.unseen_days, *camera.days.get(UNNAMED, ())}:
            if day in self._season.days:
                row[self._index(day)] = None
        for day in camera.days.get(species, ()):
            row[self._index(day)] = 1
        return row

    def _index(self, day: int) -> int:
        return (day - self._firsts.start) // self.length_days

    def _nights(self, periods: Iterable[Period]) -> list[float]:
        nights = [0.0] * len(self.starts)
        for start, end in (period.days for period in periods):
            for index in range(self._index(int(start)), self._index(int(end)) + 1):
                first = self._firsts[index]
                nights[index] += min(end, first + self.length_days) - max(start, first)
        return nights


def season_of(source: Source, gap_minutes: float = GAP_MINUTES) -> Season:
    """A camera with a deployment counts even if it has no record."""
    by_camera = defaultdict(list)
    for sighting in source.sightings:
        by_camera[sighting.camera].append(sighting)
    names = {*by_camera, *source.media}
    deployments, now = for_cameras(source.deployments, names), time.time()
    cameras = [
        camera_season(
            name,
            by_camera.pop(name, []),
            deployments.get(name, []),
            gap_minutes,
            source.heard_until_s.get(name, now),
            source.media.get(name),
        )
        for name in {*names, *deployments}
    ]
    return Season(cameras, gap_minutes, source)
