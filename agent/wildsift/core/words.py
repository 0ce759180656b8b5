"""Numbers and times as people say them."""

from collections.abc import Collection
from datetime import date, datetime

from wildsift.core.terms import DAY

_SPANS = (("year", 365 * DAY), ("day", DAY), ("hour", 3600.0), ("minute", 60.0))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    for unit, length in _SPANS:
        if seconds >= length:
            return plural(int(min(seconds / length, 999)), unit)
    return "under a minute"


def ago(seconds: float) -> str:
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"


def size(count: float) -> str:
    for unit, length in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= length:
            return f"{count / length:,.{int(count < 10 * length)}f}".removesuffix(".0") + f" {unit}"
    return f"{count / 1e3:.0f} kB"


def percent(share: float) -> str:
    """Never rounds to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{100 * share:.{int(not 0.1 <= share <= 0.99)}f}".removesuffix(".0") + "%"


def estimate(share: float, low: float, high: float) -> str:
    """An estimate within too wide an interval would only mislead."""
    return percent(share) if high - low < 0.5 else "Too early to say"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(taken: datetime) -> str:
    """A capture time as the camera told it."""
    return f"{taken.day} {taken:%b %Y, %H:%M:%S %Z}".strip()


def position(seconds: float) -> str:
    """A place in a recording."""
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def some(names: Collection[str], most: int = 5) -> str:
    """A list that stays short, so that a note on a whole fleet still shows its cure."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(sorted(names)[:most]) + more
