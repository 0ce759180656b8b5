"""When a file was taken, and how that is known."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wildsift.core.terms import TimeSource

_YEAR = r"(19[7-9]\d|20\d\d)"
_CLOCK = r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
_STAMP = re.compile(
    rf"(?<!\d){_YEAR}[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?P<between>[-_ $T]{0,3}| at |-birdnet-(?:RTSP_\d+-)?)"
    rf"{_CLOCK}(?P<fraction>\.\d{{1,6}}|\d{{3}})?"
    r"(?!\d)(?P<half> ?[AP]M\b)?"
)
_OFFSET = re.compile(
    r"(?P<mark>\(|[-_ (]?UTC)?(?P<sign>[-+])(?P<hours>0\d|1[0-4]|(?<=UTC.)\d)"
    r"(?:(?P<colon>[:_]?)(?P<minutes>00|30|45))?(?!\d)"
)
_UTC = re.compile(r"(Z|[-_ (]?UTC)(?![A-Za-z])")
_YEAR_LAST = re.compile(
    rf"(?<!\d)(\d\d)[-_.]?(\d\d)[-_.]?{_YEAR}[-_ T]?{_CLOCK}(?!\d)(?! ?[AP]M\b)"
)
_TACTACAM = re.compile(r"^\d{15}-\d+-\d+-\d{14}-|-SYFW\d")  # Its cameras put the month first.


class CaptureTime(NamedTuple):
    taken: datetime  # Without an offset it is on the device's own clock.
    source: TimeSource


def best_time(path: Path, own: datetime | None, counters: bool = True) -> CaptureTime:
    """`own`, the time that the file holds; else that in its name; else when it was written."""
    if own:
        return CaptureTime(own, "metadata")
    if named := time_in_name(path.stem, counters):
        return CaptureTime(named, "name")
    # In this machine's time zone, so that it falls on the local day.
    return CaptureTime(datetime.fromtimestamp(path.stat().st_mtime, UTC).astimezone(), "file")


def time_in_name(name: str, counters: bool = True) -> datetime | None:
    """The first stamp, unless it could mean two days.

    With `counters`, as in cameras' names, the -0100 of 20240501_050000-0100 is no offset.
    """
    for stamp in _STAMP.finditer(name):
        year, month, day, between, hour, minute, second, fraction, half = stamp.groups("")
        offset = _offset(name[stamp.end() :], counters and between != "T")
        if half:
            hour = f"{int(hour) % 12 + 12 * ('P' in half):02}"
        if counters and not fraction.startswith("."):
            fraction = ""
        with suppress(ValueError):
            clock = f"{hour}{minute}{second}.{fraction.lstrip('.') or 0}"
            return datetime.fromisoformat(f"{year}{month}{day}T{clock}{offset}")
    for stamp in _YEAR_LAST.finditer(name):
        first, second, year, *clock_parts = stamp.groups()
        readings = set()
        for date in (
            [first + second] if _TACTACAM.search(name) else [first + second, second + first]
        ):
            with suppress(ValueError):
                readings.add(datetime.fromisoformat(f"{year}{date}T{''.join(clock_parts)}"))
        if len(readings) == 1:
            return readings.pop()
    return None


def _offset(rest: str, counters: bool) -> str:
    """From what follows a stamp. A bare -04 or -0030 is a file's number, and -0400 may be."""
    if not (found := _OFFSET.match(rest)):
        return "Z" if _UTC.match(rest) else ""
    if found["sign"] == "-" and not found["mark"]:
        is_zone = found["minutes"] and 0 < int(found["hours"]) <= 12
        if not is_zone or (counters and found["colon"] != ":"):
            return ""
    return f"{found['sign']}{found['hours']:0>2}:{found['minutes'] or '00'}"
