from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.core.errors import WildsiftError

app = typer.Typer()

_COLORS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@app.command()
def doctor(
    folders: options.Folders = None,
    config: Annotated[Path | None, typer.Option(help="Default: the installed one.")] = None,
    broker: options.Broker = None,
    name: options.Name = None,
    state: options.State = None,
    model: options.Model = None,
    hub: Annotated[bool, typer.Option("--hub", help="Check the hub, not a station.")] = False,
) -> None:
    """Find what is wrong, and how to mend it. Checks config, rights, disk, clock, model, link."""
    import logging

    from wildsift.deploy import layout
    from wildsift.deploy.doctor import examine

    logging.disable()  # The results say it all.
    if not (config or folders) and not layout.unit_file("station").exists():
        hub = hub or layout.unit_file("hub").exists()
    if hub and (folders or name or model):
        raise WildsiftError("FOLDER, --name and --model are a station's, and this checks a hub.")
    flags = options.folder_flags(folders, model)
    flags |= {"broker.url": broker, "name": name, "state": state}
    failures = 0
    for outcome, subject, text in examine("hub" if hub else "station", config, flags):
        typer.echo(f"{typer.style(f'{outcome:4}', fg=_COLORS[outcome])}  {subject:7}  {text}")
        failures += outcome == "FAIL"
    raise typer.Exit(1 if failures else 0)
