"""wildsift restore"""

from datetime import datetime
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.cli.status import printable
from wildsift.errors import WildsiftError
from wildsift.hub.words import plural
from wildsift.paths import existing_state

app = typer.Typer()


@app.command()
def restore(
    names: Annotated[
        list[str] | None, typer.Argument(help="File names, paths, patterns or frame ids.")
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
    state: options.State = None,
) -> None:
    """Bring frames back from quarantine.

    Their whole bursts return, and are kept for good.
    """
    from wildsift.folders import readable
    from wildsift.station.restore import find_quarantined, restore

    if not (names or everything or camera or since or until or only_list):
        raise WildsiftError("Say what to restore: file names, --camera, --since, --until or --all.")
    state = state or existing_state()
    days = (since.date() if since else None), (until.date() if until else None)
    frames = find_quarantined(state, names or [], camera, *days)
    if not frames:
        print("There are no such frames in quarantine.")
    elif only_list:
        for frame in frames:
            place = f"{frame['camera']}  {readable(frame['path'])}"
            print(printable(f"{frame['id'][:12]}  {frame['taken'][:19]}  {place}"))
    else:
        print(f"Restored {plural(restore(state, frames), 'frame')}, to be kept for good.")
