"""One camera's season: its events and effort, and how far they can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from operator import attrgetter, itemgetter

from wildsift.core.bursts import seconds
from wildsift.core.deployments import Schedule
from wildsift.core.events import Event, EventFinder
from wildsift.core.records import Deployment
from wildsift.core.sightings import Decider, Sighting, condense
from wildsift.core.terms import Medium
from wildsift.results.effort import EARLIEST_S, LATEST_S, Period, effort_of, silences

_Placed = tuple[float, Sighting, int, datetime, bool]


@dataclass
class CameraSeason:
    name: str
    place: str | None
    media: set[Medium] = field(default_factory=set)  # Empty if unknown.
    events: list[Event] = field(default_factory=list)  # By start, also those outside deployments.
    periods: list[Period] = field(default_factory=list)
    silences: list[Period] = field(default_factory=list)
    decided: Counter[Decider] = field(default_factory=Counter)  # Records.
    outside: int = 0  # Records outside every deployment.
    # The rest covers only what lies within the deployments. Days are `date` ordinals.
    days: dict[str, list[int]] = field(default_factory=dict)  # By species: the day of each event.
    hours: dict[str, Counter[int]] = field(default_factory=dict)  # By species: events by hour.
    confirmed: Counter[str] = field(default_factory=Counter)  # By species: events a person saw.
    unseen_days: set[int] = field(default_factory=set)  # With records that nobody has judged.
    species_media: dict[str, set[Medium]] = field(default_factory=dict)

    @property
    def nights(self) -> float | None:
        return sum(period.nights for period in self.periods) if self.periods else None

    @property
    def effort_from_records(self) -> bool:
        return any(period.from_records for period in self.periods)


def camera_season(
    name: str,
    sightings: Iterable[Sighting],
    deployments: Sequence[Deployment],
    gap_minutes: float,
    known_until_s: float,
    medium: Medium | None,
) -> CameraSeason:
    """The sightings may come in any order."""
    schedule = Schedule(deployments)
    places = dict.fromkeys(one.place for one in deployments if one.place)
    season = CameraSeason(name, ", ".join(places) or None, {medium} if medium else set())
    finder = EventFinder(gap_minutes)
    # By deployment and whether the time is guessed, which shows effort only if nothing else does.
    times: dict[tuple[int, bool], list[float]] = defaultdict(list)
    zones: dict[int, tzinfo | None] = {}
    for at, seen, index, time, deployed in _placed(sightings, schedule):
        season.media.add(seen.medium)
        records = 0 if seen.further else seen.records
        season.decided[seen.decided_by] += records
        if event := finder.add(seen, index, time, deployed):
            season.events.append(event)
        if not deployed:
            season.outside += records
            continue
        times[index, seen.time_guessed] += (at, at + seen.length_s)
        zones.setdefault(index, time.tzinfo)
        if seen.species:
            season.species_media.setdefault(seen.species, set()).add(seen.medium)
        elif seen.observation == "unclassified":
            season.unseen_days.add(time.toordinal())
    season.events += finder.finish()
    season.events.sort(key=attrgetter("start_s", "species"))

    for index, clock in enumerate(schedule.clocks):
        known = sorted(times[index, False] or times[index, True])
        if period := effort_of(clock, known, zones.get(index), known_until_s):
            season.periods.append(period)
            # Frames within one hour are no independent signs that the camera works.
            hourly = list({at // 3600: at for at in known}.values())
            season.silences += silences(period, hourly)
    _count(season)
    return season


def _placed(sightings: Iterable[Sighting], schedule: Schedule) -> list[_Placed]:
    """In order of true time, each with its deployment."""
    corrects = any(deployment.clock_correction_s for deployment in schedule.deployments)
    blank = schedule.deployments == [Deployment()]
    placed = []
    for seen in condense(sorted(sightings, key=lambda one: seconds(one.time))):
        # A correction that is given replaces the one that an export has in its times.
        taken = seen.camera_time if corrects and seen.camera_time else seen.time
        index, time, deployed = (0, taken, True) if blank else schedule.place(taken)
        at = seconds(time)
        placed.append((at, seen, index, time, deployed and EARLIEST_S < at < LATEST_S))
    return sorted(placed, key=itemgetter(0))


def _count(season: CameraSeason) -> None:
    by_species = defaultdict(list)
    for event in season.events:
        if event.deployed:
            by_species[event.species].append(event)
    for species, events in by_species.items():
        season.days[species] = [event.start.toordinal() for event in events]
        season.hours[species] = Counter(e.start.hour for e in events if not e.time_guessed)
        season.confirmed[species] = sum(event.decided_by == "person" for event in events)
