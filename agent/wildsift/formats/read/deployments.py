"""A table with a row for each deployment. Camtrap DP's own deployments.csv is one too."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from wildsift.core.deployments import Deployments, folded, in_order, match_names
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.formats.read.dates import CURE, date_order, read_moment
from wildsift.system.tables import given, read_table

CAMERA_COLUMNS = ["recorder", "camera_name", "camera_id", "cameraID", "station", "deploymentID"]
TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|mean|average)\b", re.IGNORECASE)

# In a Camtrap DP, cameraID is the device, and records name the deployment.
_ALIASES = {"camera": ["deploymentID", *CAMERA_COLUMNS]}
_FIRST, _LAST = "start|begin|setup|set_up|deployed|from", "end|stop|retrieval|retrieved|to|until"
_COLUMNS = {
    "place": r"place|(location|site)(_?name)?",
    "latitude": r"(gps_?|decimal_?)?lat(itude)?(_(dd|deg|degrees|decimal|wgs_?84))*",
    "longitude": r"(gps_?|decimal_?)?(lon|long|lng|longitude)(_(dd|deg|degrees|decimal|wgs_?84))*",
    "start": rf"(deployment_?|date_)?({_FIRST})(_?date(_?time)?)?",
    "end": rf"(deployment_?|date_)?({_LAST})(_?date(_?time)?)?",
    "start_time": rf"({_FIRST})_?time",
    "end_time": rf"({_LAST})_?time",
    "time_zone": r"time_?zone|tz|utc_offset",
    "clock_follows_daylight_saving": r"clock_follows_daylight_saving",
    "clock_correction_s": r"clock_correction|(clock|time)_(correction|offset)_(s|secs?|seconds)",
}
_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}
_YEARS = range(1971, 2100)


class DeploymentTable(NamedTuple):
    deployments: Deployments
    notes: list[str]  # What was left out, or read in a way that the user should check.


def read_deployments(path: Path, known: Deployments) -> DeploymentTable:
    """The known deployments, with the table's put in. An empty cell keeps what was known."""
    rows = list(read_table(path, ["camera"], dict.fromkeys(_COLUMNS, ()) | _ALIASES))
    if not rows:
        raise WildsiftError(f"{path} has no rows. Add one for each camera.")
    columns, notes = _recognise(path, rows[0].cells.keys() - {"camera"})
    table = {}
    for row in rows:
        camera, cells = row.cells["camera"], _cells(row.cells, columns)
        if TOTAL.match(camera) and not re.search(r"\d[-/.: ]\w+[-/., ]", cells.get("start", "")):
            notes.append(f"{path} row {row.number}, {camera}, is taken for a sum and left out.")
        elif cells:
            table[row.number] = camera, cells
        elif camera not in known:
            notes.append(f"{path} row {row.number}, {camera}, gives no fact and is left out.")
    dates = [(n, c[name]) for n, (_, c) in table.items() for name in c.keys() & {"start", "end"}]
    order = date_order(path, dates)
    if short := [text for _, text in dates if re.match(r"\d\d[-/]\d\d?[-/]\d\d\b", text)]:
        notes.append(f"Dates such as {short[0]} are read {order}.")

    names = [camera for camera, _ in table.values()]
    # Names that differ only in letter case are one camera, unless both are known.
    first = {folded(name): name for name in reversed(names)}
    spelled = {name: name if name in known else first[folded(name)] for name in names}
    meant = match_names(spelled.values(), known)
    listed: dict[str, list[Deployment]] = defaultdict(list)
    for number, (name, cells) in table.items():
        try:
            if not name:
                raise ValueError("the camera has no name")
            several = listed[meant[spelled[name]]]
            if (deployment := read_deployment(cells, order)) not in several:
                several[:] = in_order(name, [*several, deployment])
        except ValueError as error:
            raise WildsiftError(f"{path} row {number}: {str(error).rstrip('.')}.") from None
    try:
        merged = {name: _merged(name, new, known.get(name, [])) for name, new in listed.items()}
    except ValueError as error:
        raise WildsiftError(f"{path} does not fit what is known already: {error}.") from None
    return DeploymentTable({**known, **merged}, notes)


def read_deployment(cells: Mapping[str, str], order: str = "year first") -> Deployment:
    """From the text of its facts. Raises ValueError."""
    return _checked({name: _value(name, text, order) for name, text in cells.items()}, cells)


def _checked(facts: Mapping[str, object], cells: Mapping[str, str]) -> Deployment:
    try:
        return Deployment.model_validate(facts)
    except ValidationError as error:
        problem = error.errors()[0]
        fact = "".join(f"{name} {cells.get(str(name))!r}: " for name in problem["loc"][:1])
        raise ValueError(fact + problem["msg"].removeprefix("Value error, ")) from None


def _merged(camera: str, new: list[Deployment], known: Collection[Deployment]) -> list[Deployment]:
    """Rows with a start replace the known deployments; a row without one adds to each of them."""

    def filled(one: Deployment) -> dict[str, object]:
        return {name: getattr(one, name) for name in one.model_fields_set}

    if not new[0].start and known:
        return in_order(camera, (_checked(dict(old) | filled(new[0]), {}) for old in known))
    merged = []
    for one in new:
        same = [old for old in known if len(known) == 1 or old.start == one.start]
        before = dict(same[0]) if same else {}
        if len(new) > 1:
            before.pop("end", None)
        merged.append(_checked(before | filled(one), {}))
    return merged


def _recognise(path: Path, columns: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The column of each fact. Other columns are welcome, but none is dropped without a word."""
    found = {}
    for fact, pattern in _COLUMNS.items():
        fitting = [fact] if fact in columns else [c for c in columns if re.fullmatch(pattern, c)]
        if len(fitting) > 1 and fact != "place":
            either = " or ".join(sorted(fitting))
            raise WildsiftError(f"{path} could have its {fact} in {either}. Name one {fact}.")
        if fitting:
            found[fact] = min(fitting)
    unused = sorted(set(columns) - {"", *found.values()})
    absent = Deployment.model_fields.keys() - found.keys()
    for column in unused:
        likely = difflib.get_close_matches(column, absent, n=1, cutoff=0.85)
        if "clock_correction_s" in absent and re.match(r"clock_(offset|corr|drift|error)", column):
            likely = ["clock_correction_s, the seconds to add to the camera's times"]
        if likely:
            raise WildsiftError(f"{path} has a column {column}. If it is {likely[0]}, name it so.")
    notes = [f"These columns of {path} are not used: {', '.join(unused)}."] if unused else []
    if "offset" in (column := found.get("clock_correction_s", "")):
        notes.append(f"The seconds in {column} are added to the camera's times. Check their sign.")
    return found, notes


def _cells(row: Mapping[str, str], columns: Mapping[str, str]) -> dict[str, str]:
    cells = {fact: row[column] for fact, column in columns.items() if given(row[column])}
    for fact in ("start", "end"):
        if time := cells.pop(f"{fact}_time", None):
            cells[fact] = f"{cells.get(fact, '')} {time}".strip()
    return cells


def _value(name: str, text: str, order: str) -> object:
    if name in ("start", "end"):
        if (moment := read_moment(text, order)) is None or moment.year not in _YEARS:
            raise ValueError(f"{text!r} is not a date of a deployment. {CURE}")
        return moment
    number = re.sub(r"[\s°]", "", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if name in _HEMISPHERES:
        if re.search(r"\d[\s°]+\d", text):
            raise ValueError(f"write the {name} {text!r} in decimal degrees, such as -33.925")
        if match := re.fullmatch(rf"([\d.]+)([{_HEMISPHERES[name]}])", number.upper()):
            return f"{'-' if match[2] in 'SW' else ''}{match[1]}"
        return number
    if name == "clock_correction_s":
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", number):
            raise ValueError(f"{text!r} could be thousands or a fraction: write whole seconds")
        return number
    return text
