"""Topics are wildsift/<station>/<up or down>/<subject>, so one ACL pattern confines a station."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

Direction = Literal["up", "down"]

_STATION = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
_TOPIC = re.compile(rf"wildsift/({_STATION})/(up|down)/(.{{1,200}})")


def check_station_name(name: str) -> str:
    if not re.fullmatch(_STATION, name):
        raise ValueError(
            "a station's name has up to 64 letters, digits, dots, dashes or underscores,"
            " and starts with a letter or digit"
        )
    return name


StationName = Annotated[str, AfterValidator(check_station_name)]


class Address(NamedTuple):
    station: str
    subject: str


def topic(station: str, direction: Direction, subject: str) -> str:
    return f"wildsift/{station}/{direction}/{subject}"


def parse_topic(name: str) -> Address | None:
    match = _TOPIC.fullmatch(name)
    return Address(match[1], match[3]) if match else None
