"""wildsift status"""

import json
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from wildsift.cli import options
from wildsift.core import words
from wildsift.core.errors import WildsiftError
from wildsift.hub.db.schema import FILE as HUB_FILE
from wildsift.station.db.schema import FILE as STATION_FILE
from wildsift.system.folders import list_kinds
from wildsift.system.paths import existing_state

app = typer.Typer()


@app.command()
def status(
    state: options.State = None,
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
    ledger: Annotated[bool, typer.Option("--ledger", help="List deleted frames as CSV.")] = False,
) -> None:
    """Show what a station has done and what it waits for."""
    from wildsift.station.db.status import LEDGER_COLUMNS, read_ledger, read_status

    state = state or existing_state()
    if (state / HUB_FILE).exists() and not (state / STATION_FILE).exists():
        raise WildsiftError(f"{state} is a hub's, not a station's. Its dashboard shows the fleet.")
    if ledger:
        from wildsift.system.tables import write_csv

        write_csv(sys.stdout, LEDGER_COLUMNS, map(tuple, read_ledger(state)))
    elif as_json:
        print(json.dumps(read_status(state), indent=2))
    else:
        print(*map(printable, _lines(read_status(state))), sep="\n")


def printable(text: str) -> str:
    """A file's name must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _lines(status: dict[str, Any]) -> Iterator[str]:
    yield f"Station {status['name']} is {'running' if status['running'] else 'not running'}."
    yield from (f"ATTENTION  {alert}" for alert in status["alerts"])
    yield ""
    hears = any(model["light"] is None for model in status["models"])
    frames = "Frames and sound segments" if hears else "Frames"
    always = {"frames": frames, "labels": "Labels", "quarantined": "In quarantine"}
    if_any = {
        "empty_in_folder": "Empty, not moved",
        "deleted": "Deleted",
        "unreadable": "Unreadable, kept",
        "file_times": "With only the file's time",
        "named_visits": "Visits with a species",
        "unknown_visits": "Visits of unknown animals",
        "backlog": "Files waiting",
        "open_questions": "Open questions",
        "bytes_today": "Bytes on the link today",
    }
    for key, title in (always | if_any).items():
        if key in always or status[key]:
            yield f"{title:<26}{status[key]:>12,}"
    if status["unread"]:
        yield f"Not read, and left alone: {list_kinds(status['unread'])}."
    for model in status["models"]:
        yield ""
        yield (
            f"{model['camera']}, {model['light'] or 'sound'}: "
            f"{model['animal_labels']} animal and {model['empty_labels']} empty labels"
        )
        yield f"  {model['summary']}"
        for key, title in _RATES.items():
            if rate := model[key]:
                yield f"  {title}: {_rate(**rate)}"
    if status["problems"]:
        yield ""
        yield "Latest problems:"
        yield from (f"  {problem['time']}  {problem['text']}" for problem in status["problems"])


def _rate(estimate: float | None, low: float, high: float) -> str:
    said = "unknown" if estimate is None else words.estimate(estimate, low, high).lower()
    return f"{said} (95% interval {words.percent(low)} to {words.percent(high)})"


_RATES = {
    "animals_missed": "Animal bursts missed",
    "discards_with_animal": "Discards with an animal",
}
