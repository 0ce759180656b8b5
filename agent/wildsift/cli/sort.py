import os
from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.core.errors import WildsiftError

app = typer.Typer()


@app.command()
def sort(
    folder: Annotated[Path, typer.Argument(help="Pictures and clips, subfolders included.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each species.")],
    labels: Annotated[
        Path | None, typer.Option(help="As for classify. Without it, no animal is named.")
    ] = None,
    people: Annotated[bool, typer.Option("--people", help="Copy bursts with people too.")] = False,
    config: options.Config = None,
    camera_per_subfolder: options.PerSubfolder = None,
    model: options.Model = None,
) -> None:
    """Copy a card into a folder for each species. Moves and overwrites nothing."""
    from wildsift.offline.classify.pictures import classify_pictures
    from wildsift.offline.sort import check_out, copy_sorted, plan_copies
    from wildsift.station.settings import StationSettings
    from wildsift.system.folders import medium_of, unread_summary
    from wildsift.system.settings import load_settings

    folder = Path(os.path.abspath(folder))
    flags = {"labels": labels, "camera_per_subfolder": camera_per_subfolder, "model": model}
    settings = load_settings(StationSettings, config, flags)
    if medium_of(folder) == "sound":
        raise WildsiftError(f"{folder} holds recordings. `wildsift classify` lists their species.")
    check_out(folder, out)
    result = classify_pictures(folder, settings)
    if result.people_unchecked and not people:
        raise WildsiftError(f"{result.people_unchecked} Nothing is copied without --people.")
    plan = plan_copies(folder, result.records, settings.camera_per_subfolder)
    print(*copy_sorted(folder, plan, out, people), *unread_summary(folder, "picture"), sep="\n")
