"""wildsift restore"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.cli.status import printable
from wildsift.core.errors import WildsiftError
from wildsift.core.words import plural
from wildsift.system.paths import existing_state

app = typer.Typer()


@app.command()
def restore(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="File names, paths, patterns or frame ids; with --all, cameras' folders."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole quarantine.")] = False,
    camera: Annotated[str | None, typer.Option(help="Only this camera's frames.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Taken on this day or later.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Taken on this day or earlier.")
    ] = None,
    only_list: Annotated[bool, typer.Option("--list", help="Show them; restore nothing.")] = False,
    quarantine: Annotated[
        Path | None,
        typer.Option(help="With --all and a lost state: the folder's outside quarantine."),
    ] = None,
    state: options.State = None,
) -> None:
    """Bring frames back from quarantine.

    Their whole bursts return, and are kept for good.
    """
    from wildsift.station.quarantine import restore as restoring
    from wildsift.system.folders import readable

    if not (names or everything or camera or since or until or only_list):
        raise WildsiftError("Say what to restore: file names, --camera, --since, --until or --all.")
    state = state or existing_state()
    folders = [Path(name).resolve() for name in names or [] if Path(name).is_dir()]
    chosen = camera or since or until or len(folders) < len(names or [])
    if (everything or only_list) and not chosen:
        strays = restoring.find_strays(state, folders, quarantine and quarantine.resolve())
        frames = restoring.find_in_folders(state, folders)
    elif quarantine:
        raise WildsiftError("--quarantine goes with --all FOLDER, and no other choice of frames.")
    else:
        days = (since.date() if since else None), (until.date() if until else None)
        frames, strays = restoring.find_quarantined(state, names or [], camera, *days), []
    if not (frames or strays):
        print("There are no such frames in quarantine.")
    elif only_list:
        for frame in frames:
            place = f"{frame.camera}  {readable(frame.path)}"
            print(printable(f"{frame.id[:12]}  {frame.taken[:19]}  {place}"))
        for stray in strays:
            print(printable(f"{stray.tag[:12]}  {'no record':<19}  {readable(stray.home)}"))
    else:
        count = restoring.restore(state, frames) if frames else 0
        count += restoring.restore_strays(state, strays) if strays else 0
        whose = f" by the station whose state is {state}" if strays else ""
        print(f"Restored {plural(count, 'frame')}, to be kept for good{whose}.")
