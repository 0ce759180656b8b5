"""The station's own time, which only runs forward.

A Pi has no battery clock: it may start in 1970 and jump by decades. Budgets and the wait
before a deletion must survive that, so they count seconds that the station has seen pass.
"""

import time
from collections.abc import Callable

from wildsift.core.terms import DAY

Clock = Callable[[], float]

_TOLERANCE_S = 60.0


class SteadyClock:
    """Monotonic time, plus up to a day per start for time that the calendar says it was off."""

    def __init__(self, age: float, calendar: float | None) -> None:
        self._offset = age - time.monotonic()
        self._calendar_lead = (time.time() if calendar is None else calendar) - age
        self._credit = DAY

    def __call__(self) -> float:
        now = time.monotonic() + self._offset
        ahead = time.time() - (now + self._calendar_lead)
        if ahead > _TOLERANCE_S:
            granted = min(ahead, self._credit)
            self._credit -= granted
            self._offset += granted
            self._calendar_lead += ahead - granted
            now += granted
        return now
