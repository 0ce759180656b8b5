"""The command line. Commands import their machinery when they run, so that --help is quick."""

import logging
import os
import sys

import typer

from wildsift import __version__
from wildsift.cli import (
    classify,
    doctor,
    evaluate,
    export,
    hub,
    install,
    model,
    replay,
    report,
    restore,
    run,
    sort,
    station,
    status,
)
from wildsift.core.errors import WildsiftError

app = typer.Typer(
    help="Sifts a wildlife camera's pictures, names species and reports the season.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_IN_THE_FIELD = run, station, hub, status, restore
_AT_THE_DESK = classify, sort, evaluate, replay, report, export
for _commands in (*_IN_THE_FIELD, *_AT_THE_DESK, model, doctor, install):
    app.add_typer(_commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wildsift {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: bool = typer.Option(
        False, "--version", help="Show the version.", callback=_print_version, is_eager=True
    ),
) -> None:
    # journald stamps each line itself.
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=f"{stamp}%(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("wildsift").setLevel(logging.INFO)


def main() -> None:
    # The matrices are small: more BLAS threads only cost memory and battery.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="wildsift")
    except (WildsiftError, OSError) as error:
        sys.exit(f"wildsift: {error}")
