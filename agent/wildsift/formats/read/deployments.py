"""A table of deployments, one row a camera. Camtrap DP's own deployments.csv is one too."""

import difflib
import re
import zoneinfo
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.formats.read.dates import ORDERS, readings
from wildsift.system.tables import Row, read_table

ALIASES = {
    "camera": ["recorder", "deploymentID", "camera_name", "camera_id"],
    "place": ["locationName", "location", "site"],
    "latitude": ["lat"],
    "longitude": ["lon", "long", "lng"],
    "start": ["deploymentStart", "start_date"],
    "end": ["deploymentEnd", "end_date"],
    "time_zone": ["timezone", "tz"],
    "clock_correction_s": ["clock_correction"],
}
_UNKNOWN = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}


def read_deployments(path: Path, known: Mapping[str, Deployment]) -> dict[str, Deployment]:
    """The known deployments, with every fact that the table gives put in."""
    rows = list(read_table(path, ["camera"], ALIASES))
    _check_columns(path, rows)
    dates = _read_dates(path, rows)
    deployments = dict(known)
    first_rows: dict[str, int] = {}
    for row in rows:
        camera = row.cells["camera"]
        try:
            if not camera:
                raise ValueError("the camera has no name")
            if (first := first_rows.setdefault(camera, row.number)) != row.number:
                raise ValueError(
                    f"{camera} is in row {first} too. A camera has one deployment:"
                    " give each deployment its own folder"
                )
            facts = {name: _value(name, text, dates) for name, text in _facts(row).items()}
            deployments[camera] = Deployment.model_validate(dict(known.get(camera, {})) | facts)
        except ValidationError as error:
            problem = error.errors()[0]
            fact = "".join(f"{name} {row.cells.get(str(name))!r}: " for name in problem["loc"][:1])
            raise WildsiftError(f"{path} row {row.number}: {fact}{problem['msg']}.") from None
        except ValueError as error:
            raise WildsiftError(f"{path} row {row.number}: {error}.") from None
    return deployments


def _facts(row: Row) -> dict[str, str]:
    return {
        name: text
        for name, text in row.cells.items()
        if name in Deployment.model_fields and text.lower() not in _UNKNOWN
    }


def _check_columns(path: Path, rows: list[Row]) -> None:
    """Other columns are welcome, but a misspelt fact would be lost without a word."""
    if not rows:
        raise WildsiftError(f"{path} has no rows. Add one for each camera.")
    columns = rows[0].cells.keys()
    if apart := sorted(columns & {"start_time", "end_time"}):
        raise WildsiftError(f"{path} has a column {apart[0]}. Put date and time in one cell.")
    absent = Deployment.model_fields.keys() - columns
    for column in columns - Deployment.model_fields.keys():
        likely = [name for name in absent if column.startswith(f"{name}_")]
        if likely := likely or difflib.get_close_matches(column, absent, n=1, cutoff=0.85):
            raise WildsiftError(f"{path} has a column {column}. If it is {likely[0]}, name it so.")


def _read_dates(path: Path, rows: Iterable[Row]) -> dict[str, datetime]:
    cells = {
        text: (row.number, readings(text))
        for row in rows
        for name, text in _facts(row).items()
        if name in ("start", "end")
    }
    orders = set(ORDERS)
    cure = "Write dates as 2026-03-29 or 2026-03-29 14:30."
    for text, (number, found) in cells.items():
        if not (orders := orders & found.keys()):
            cause = "has another order than the dates above it" if found else "is not a date"
            raise WildsiftError(f"{path} row {number}: {text!r} {cause}. {cure}")
    for text, (number, found) in cells.items():
        if len(meanings := sorted({found[order] for order in orders})) > 1:
            either = " or ".join(f"{meaning.day} {meaning:%B %Y}" for meaning in meanings)
            raise WildsiftError(f"{path} row {number}: {text!r} could be {either}. {cure}")
    return {text: found[min(orders)] for text, (_, found) in cells.items()}


def _value(name: str, text: str, dates: Mapping[str, datetime]) -> object:
    if name in ("start", "end"):
        return dates[text]
    if name == "time_zone":
        return _zone(text)
    number = re.sub(r"[\s°]", "", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if name in _HEMISPHERES:
        if match := re.fullmatch(rf"([\d.]+)([{_HEMISPHERES[name]}])", number.upper()):
            return f"{'-' if match[2] in 'SW' else ''}{match[1]}"
        if re.search(r"\d[\s°]+\d", text):
            raise ValueError(f"write the {name} {text!r} in decimal degrees, such as -33.925")
        return number
    if name == "clock_correction_s":
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", number):
            raise ValueError(f"{text!r} could be thousands or a fraction: write whole seconds")
        return number
    return text


def _zone(text: str) -> str:
    if match := re.fullmatch(r"(?:UTC|GMT)? ?([+-])0?(\d\d?)(?::00)?", text, re.IGNORECASE):
        # The zone database counts the other way round: UTC+1 is Etc/GMT-1.
        text = f"Etc/GMT{'-' if match[1] == '+' else '+'}{match[2]}"
    if zone := _zones().get(text.lower().replace(" ", "_")):
        return zone
    raise ValueError(f"{text!r} is not a time zone. Write it as Europe/Berlin or UTC+1")


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}
