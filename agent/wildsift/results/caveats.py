"""What a reader must know before relying on a season's numbers."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from wildsift.core.sightings import UNNAMED
from wildsift.core.words import day, plural, some
from wildsift.results.effort import Period
from wildsift.results.season import Season


def caveats(season: Season) -> Iterator[str]:
    cameras = season.cameras
    reasons = defaultdict(list)
    for name, reason in season.incomplete.items():
        reasons[reason].append(name)
    for reason, names in reasons.items():
        yield f"{reason} So no species is called absent from {some(names)}."
    if unnamed := season.events.get(UNNAMED):
        yield (
            f"No species is named for {plural(unnamed, 'event')}, so any count may be too low."
            " Where there is such an event, the detection matrix has no zeros."
        )
    if undecided := season.decided["nobody"]:
        yield f"Nobody has decided on {plural(undecided, 'record')}, which may hold more animals."
    if names := [camera.name for camera in cameras if camera.effort_from_records]:
        yield (
            f"Effort is taken from the first to the last record of {some(names)}, which makes"
            " rates too high. Give the start and end of each deployment."
        )
    if names := [camera.name for camera in cameras if not camera.decided and camera.periods]:
        others = [camera.name for camera in cameras if camera.effort_from_records]
        yield (
            f"There is no record of {some(names)}: the nights count, with nothing seen."
            + (f" Compare the name with {some(others)}." if others else "")
        )
    if names := [camera.name for camera in cameras if not camera.periods]:
        yield f"The effort of {some(names)} is unknown. Give each deployment's start and end."
    if outside := [camera for camera in cameras if camera.outside]:
        events = sum(not event.deployed for camera in outside for event in camera.events)
        yield (
            f"Left out: {plural(sum(camera.outside for camera in outside), 'record')} with"
            f" {plural(events, 'event')} of {some([camera.name for camera in outside])}, outside"
            " every deployment. Check start, end and the clock's correction."
        )
    timed = sum(hours.total() for camera in cameras for hours in camera.hours.values())
    if guessed := sum(season.events.values()) - timed:
        yield (
            f"The activity plots leave out {plural(guessed, 'event')} without a true time of day,"
            " such as those dated only by their file."
        )
    if gaps := [
        f"{camera.name} ({_span(Period(first.end_s + 1, second.start_s - 1, first.offset_s))})"
        for camera in cameras
        for first, second in pairwise(camera.periods)
        if second.start_s - first.end_s >= 3600
    ]:
        yield f"Effort leaves out the gaps between deployments: {some(gaps)}."
    if quiet := [f"{c.name} ({_span(period)})" for c in cameras for period in c.silences]:
        yield (
            f"Possible outages, with no record for far longer than usual: {some(quiet)}."
            " They give the detection matrix no zeros, but count as effort until you end the"
            " deployment there."
        )


def _span(period: Period) -> str:
    return " to ".join(map(day, period.moments))
