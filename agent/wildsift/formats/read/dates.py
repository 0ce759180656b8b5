"""Dates as spreadsheets save them."""

import re
from contextlib import suppress
from datetime import datetime

_SPELLED = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")

# A file keeps to one of these orders. Which one, only its dates can tell.
ORDERS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}


def readings(text: str) -> dict[str, datetime]:
    """What the text means in each order in which it is a date."""
    with suppress(ValueError):
        return dict.fromkeys(ORDERS, datetime.fromisoformat(text.replace(" UTC", "Z")))
    if not (match := re.fullmatch(r"(\w+)[-/.: ]+(\w+)[-/.:, ]+(\d+),?((?: .*)?)", text)):
        return {}
    plain = f"{match[1]} {match[2]} {match[3]}{match[4]}"
    found = {}
    for order, dates in ORDERS.items():
        if order != "day first" and re.match(r"\d\d?\.\d\d?\.", text):
            continue  # Where dots are written, the day comes first.
        for layout in (date + time for date in (*_SPELLED, *dates) for time in _TIMES):
            with suppress(ValueError):
                found[order] = datetime.strptime(plain, layout)
                break
    return found
