"""Frames of one camera that were taken in one go."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise

GAP_S = 10.0
MAX_FRAMES = 20
MAX_SPAN_S = 120.0
PAUSE_S, MAX_PAUSES = 3.0, 4  # So a time-lapse gives bursts of five, each judged by itself.
MAX_RATE = 60  # Frames a second.
_EPOCH = datetime(1970, 1, 1)
_EARLIEST_S = 365 * 86_400.0  # A time in 1970 comes from a clock that was never set.


def seconds(taken: datetime) -> float:
    """A capture time on one line, with a camera's own clock read as UTC."""
    return taken.timestamp() if taken.tzinfo else (taken - _EPOCH).total_seconds()


def group_bursts(
    times: Sequence[float], gap: float = GAP_S, file_times: Collection[int] = ()
) -> list[list[int]]:
    """Indices into `times`, burst by burst in time order. Untrustworthy times give lone frames.

    Those at the indices `file_times` are only the files' times, which a copy makes all alike.
    """
    timed = [index for index in range(len(times)) if index not in file_times]
    repeats = Counter(times[index] for index in timed)

    def trusted(time: float) -> bool:
        # Too many frames of one time mean a stuck clock, unless it goes on to the next second.
        ticks = time - 1 in repeats or time + 1 in repeats
        return time > _EARLIEST_S and repeats[time] <= (MAX_RATE if ticks else MAX_FRAMES)

    def joins(burst: list[int], time: float) -> bool:
        first, last = times[burst[0]], times[burst[-1]]
        steps = pairwise([*(times[index] for index in burst), time])
        pauses = sum(later - earlier > max(PAUSE_S, gap / 3) for earlier, later in steps)
        fits = len(burst) < MAX_FRAMES and time - first <= MAX_SPAN_S
        fits &= pauses <= MAX_PAUSES
        return fits and gap > 0 and time - last <= gap and trusted(time) and trusted(last)

    bursts: list[list[int]] = []
    for index in sorted(timed, key=times.__getitem__):
        if bursts and joins(bursts[-1], times[index]):
            bursts[-1].append(index)
        else:
            bursts.append([index])
    return sorted(bursts + [[index] for index in sorted(file_times)], key=lambda b: times[b[0]])
