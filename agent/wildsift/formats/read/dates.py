"""Dates and times as spreadsheets save them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from pathlib import Path

from wildsift.core.errors import WildsiftError

_SPELLED = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")

# A file keeps to one of these orders. Which one, only its dates can tell.
_ORDERS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}
_DATE = re.compile(r"(\w+[-/.: ]+\w+[-/.:, ]+\d+)\.?,?(?:[ T]+(.*))?")
_TIME = re.compile(r"(\d\d?)[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(.*)", re.I)
CURE = "Write dates as 2026-03-29 or 2026-03-29 14:30."


def iso_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    except ValueError:
        return None


def read_moment(text: str, order: str) -> datetime | None:
    """None if the text is no date, or date and time, in that order."""
    if moment := iso_moment(text):
        return moment
    if not (match := _DATE.fullmatch(text)) or not (day := _readings(match[1]).get(order)):
        return None
    clock = _time_of_day(match[2]) if match[2] else time()
    return None if clock is None else datetime.combine(day, clock)


def date_order(path: Path, cells: Iterable[tuple[int, str]]) -> str:
    """The one order in which all of a file's dates, each with its row number, make sense."""
    orders = set(_ORDERS)
    dates: dict[str, tuple[int, str, dict[str, date]]] = {}
    for number, text in cells:
        match = None if iso_moment(text) else _DATE.fullmatch(text)
        if match and match[1] not in dates and (found := _readings(match[1])):
            dates[match[1]] = number, text, found
            if not (orders := orders & found.keys()):
                raise WildsiftError(
                    f"{path} row {number}: {text!r} has another order than the dates above it."
                    f" {CURE}"
                )
    if dates:
        orders = _plausible({o: [found[o] for *_, found in dates.values()] for o in orders})
    for number, text, found in dates.values():
        if len(meanings := sorted({found[order] for order in orders})) > 1:
            either = " or ".join(f"{meaning.day} {meaning:%B %Y}" for meaning in meanings)
            raise WildsiftError(f"{path} row {number}: {text!r} could be {either}. {CURE}")
    return min(orders)


def _plausible(days: dict[str, list[date]]) -> set[str]:
    """30/11/15 is also a date in 2030. Taking days for years runs far ahead, or scatters them."""
    past = {order for order in days if max(days[order]).year <= date.today().year + 1} or set(days)
    years = {order: max(days[order]).year - min(days[order]).year for order in past}
    return {order for order in past if years[order] <= min(years.values()) + 2}


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, date]:
    """What the text means in each order in which it is a date."""
    plain, found = " ".join(re.findall(r"[^\W_]+", text)), {}
    for order, layouts in _ORDERS.items():
        if order != "day first" and re.match(r"\d\d?\.\d\d?\.", text):
            continue  # Where dots are written, the day comes first.
        for layout in (*_SPELLED, *layouts):
            with suppress(ValueError):
                found[order] = datetime.strptime(plain, layout).date()
                break
    return found


def _time_of_day(text: str) -> time | None:
    if not (match := _TIME.fullmatch(text)):
        return None
    hour, half, offset = int(match[1]), match[4], match[5].removeprefix("UTC")
    if half and not 1 <= hour <= 12:
        return None
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    try:
        offset = "Z" if match[5] == "UTC" else offset
        return time.fromisoformat(f"{hour:02}:{match[2]}:{match[3] or '00'}{offset}")
    except ValueError:
        return None
