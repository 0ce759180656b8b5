"""Effort: when a camera was watching, and where that is in doubt."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from wildsift.core.bursts import seconds
from wildsift.core.camera_clock import Clock
from wildsift.core.terms import DAY

# A time outside these years comes from a clock that was never set, or a slip of the hand.
EARLIEST_S, LATEST_S = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1971, 2100))
_SILENCE_S = 7 * DAY
_USUAL_GAPS = 10  # Chance leaves a gap this many times the mean once in 22,000.
_EPOCH = datetime(1970, 1, 1)


class Period(NamedTuple):
    start_s: float
    end_s: float
    offset_s: float  # Of the camera's clock from UTC.
    from_records: bool = False  # One of its ends is only the first or last record.

    @property
    def nights(self) -> float:
        return (self.end_s - self.start_s) / DAY

    @property
    def days(self) -> tuple[float, float]:
        """Its start and end on the camera's calendar, as fractional `date` ordinals."""
        shift = _EPOCH.toordinal() + self.offset_s / DAY
        return shift + self.start_s / DAY, shift + self.end_s / DAY

    @property
    def moments(self) -> tuple[datetime, datetime]:
        start, end = (_EPOCH + timedelta(seconds=at + self.offset_s) for at in self[:2])
        return start, end


def effort_of(
    clock: Clock, times: Sequence[float], zone: tzinfo | None, known_until_s: float
) -> Period | None:
    """One deployment's effort. None if neither its dates nor its records tell.

    `times` are those of its records in order, and `zone` is theirs. Nothing is known of the camera
    after `known_until_s`, so a deployment that ends later counts up to then.
    """
    start, end = (
        moment if moment is None or moment.tzinfo else moment.replace(tzinfo=zone)
        for moment in (clock.start, clock.end)
    )
    if not times and not (start and end):
        return None
    first = max(seconds(start), EARLIEST_S) if start else times[0]
    last = min(seconds(end), max([known_until_s, *times[-1:]])) if end else times[-1]
    if end and last == seconds(end) and end.second == 59:
        last += 1 - 1e-3  # Its last second counts too.
    offset = (start or datetime.fromtimestamp(first, zone or UTC)).utcoffset() or timedelta()
    return (
        Period(first, last, offset.total_seconds(), not (start and end)) if first <= last else None
    )


def silences(period: Period, times: Sequence[float]) -> Iterator[Period]:
    """Stretches without any record that are too long for chance, as after a flat battery."""
    marks = [period.start_s, *times, period.end_s]
    for before, after in pairwise(marks):
        if (gap := after - before) >= _SILENCE_S and len(times) >= _USUAL_GAPS:
            usual = (period.end_s - period.start_s - gap) / len(times)
            if gap > _USUAL_GAPS * usual:
                yield Period(before, after, period.offset_s)
