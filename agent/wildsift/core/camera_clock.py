"""From what a camera's clock said to the true time."""

from datetime import datetime, time, timedelta, timezone, tzinfo
from functools import cache

from wildsift.core.records import Deployment


class Clock:
    """A trail camera is set once, at the start of its deployment, and keeps that offset.

    A time stays naive if its offset cannot be known.
    """

    def __init__(self, deployment: Deployment) -> None:
        self._zone = deployment.time_zone
        self._correction = timedelta(seconds=deployment.clock_correction_s)
        self.start = self._local(deployment.start) if deployment.start else None
        self.end = self._local(_end_of_day(deployment.end)) if deployment.end else None
        self._kept: tzinfo | None = None
        if deployment.clock_follows_daylight_saving:
            self._kept = self._zone
        elif self.start and (offset := self.start.utcoffset()) is not None:
            self._kept = timezone(offset)
        if self.end and not self.end.tzinfo:
            self.end = self.end.replace(tzinfo=self._kept)

    def true_time(self, taken: datetime, later_s: float = 0) -> datetime:
        """Of the moment `later_s` after the clock showed `taken`, as in a long recording."""
        zone = self._kept
        if not zone and self._zone and _is_steady(self._zone, taken.year):
            zone = self._zone
        try:
            shift = self._correction + timedelta(seconds=later_s)
            if not taken.tzinfo:
                taken = taken.replace(tzinfo=zone)
            if (offset := taken.utcoffset()) is None:
                return taken + shift
            # Adding within a zone would count wall-clock hours, not real ones.
            moment = taken.replace(tzinfo=timezone(offset)) + shift
            return moment.astimezone(zone or self._zone or moment.tzinfo)
        except OverflowError:  # A broken clock, at the very edge of the calendar.
            return taken

    def covers(self, moment: datetime) -> bool:
        """False if the moment is known to lie outside the deployment."""
        early = self.start and _precedes(moment, self.start)
        late = self.end and _precedes(self.end, moment)
        return not (early or late)

    def _local(self, moment: datetime) -> datetime:
        if not self._zone:
            return moment
        return moment.astimezone(self._zone) if moment.tzinfo else moment.replace(tzinfo=self._zone)


def _end_of_day(end: datetime) -> datetime:
    """A bare date, which reads as midnight, includes that day."""
    bare = not end.tzinfo and end.time() == time()
    return end.replace(hour=23, minute=59, second=59) if bare else end


def _precedes(first: datetime, second: datetime) -> bool:
    """Where only one of them has an offset, both are taken as local times."""
    if bool(first.tzinfo) != bool(second.tzinfo):
        return first.replace(tzinfo=None) < second.replace(tzinfo=None)
    return first < second


@cache
def _is_steady(zone: tzinfo, year: int) -> bool:
    """Without daylight saving it does not matter when the clock was set."""
    return len({zone.utcoffset(datetime(year, month, 1)) for month in range(1, 13)}) == 1
