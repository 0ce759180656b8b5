"""Time zones as people write them: a place, or an offset from UTC."""

import re
import zoneinfo
from datetime import timedelta, timezone, tzinfo
from functools import cache
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)


def read_zone(given: object) -> tzinfo:
    if isinstance(given, tzinfo):
        return given
    text = str(given).strip().replace("\N{MINUS SIGN}", "-")
    if (match := _OFFSET.fullmatch(text)) and (hours := int(match[2])) <= 14:
        if minutes := int(match[3] or 0):
            return timezone(timedelta(hours=hours, minutes=minutes) * int(f"{match[1]}1"))
        # The zone database counts the other way round: UTC+1 is Etc/GMT-1.
        text = f"Etc/GMT{'-' if match[1] == '+' else '+'}{hours}"
    try:
        return zoneinfo.ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        if name := _names().get(text.lower().replace(" ", "_")):
            return zoneinfo.ZoneInfo(name)
    raise ValueError(f"{given!r} is not a time zone. Write it as Europe/Berlin or UTC+5:30")


def zone_name(zone: tzinfo) -> str:
    """As a person would write it, who takes Etc/GMT-1 for UTC-1."""
    return re.sub(r"^Etc/GMT([+-])", lambda sign: "UTC" + "+-"[sign[1] == "+"], str(zone))


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


Zone = Annotated[tzinfo, PlainValidator(read_zone), PlainSerializer(str, when_used="json")]
