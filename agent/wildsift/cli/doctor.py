from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import station as options

app = typer.Typer()

_COLORS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@app.command()
def doctor(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[FOLDER]...", help=options.FolderHelp)
    ] = None,
    config: Annotated[Path | None, typer.Option(help="Default: the installed one.")] = None,
    broker: Annotated[str | None, typer.Option(help="mqtt[s]://HOST:PORT")] = None,
    state: options.State = None,
    hub: Annotated[bool, typer.Option("--hub", help="Check the hub, not a station.")] = False,
) -> None:
    """Check config, rights, disk, clock, model and link, and say how to mend what fails."""
    import logging

    from wildsift.deploy import layout
    from wildsift.deploy.doctor import examine

    logging.disable()  # The results say it all.
    if not (config or folders) and not layout.unit_file("station").exists():
        hub = hub or layout.unit_file("hub").exists()
    flags = options.folder_flags(folders, None) | {"broker.url": broker, "state": state}
    failures = 0
    for outcome, subject, text in examine("hub" if hub else "station", config, flags):
        typer.echo(f"{typer.style(f'{outcome:4}', fg=_COLORS[outcome])}  {subject:7}  {text}")
        failures += outcome == "FAIL"
    raise typer.Exit(1 if failures else 0)
