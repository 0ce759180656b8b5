"""wildsift run and wildsift demo"""

from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options

app = typer.Typer()

Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The dashboard's port; 0 takes a free one.")
]


@app.command()
def run(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER", help=options.FOLDER_HELP)],
    config: options.Config = None,
    state: options.State = None,
    port: Port = 0,
    labels: options.Labels = None,
    model: options.Model = None,
    method: options.MethodOption = None,
    strategy: options.StrategyOption = None,
    camera_per_subfolder: options.PerSubfolder = None,
    dry_run: options.DryRun = None,
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete from quarantine when the disk runs low.")
    ] = False,
) -> None:
    """Run a station, a broker and the dashboard on this machine."""
    from wildsift.deploy.local import run_locally
    from wildsift.station.settings import StationSettings
    from wildsift.system.settings import load_settings
    from wildsift.system.systemd import stop_on_signals

    flags = options.station_flags(
        folders, state, labels, model, method, strategy, camera_per_subfolder, dry_run
    )
    flags["discard.delete"] = delete or None
    run_locally(load_settings(StationSettings, config, flags), port, stop_on_signals())


@app.command()
def demo(
    state: Annotated[
        Path | None, typer.Option(help="Keep the demo's pictures and databases here.")
    ] = None,
    port: Port = 0,
    model: options.Model = None,
) -> None:
    """Try it all with a simulated camera."""
    from wildsift.deploy.local import run_demo
    from wildsift.system.systemd import stop_on_signals

    run_demo(state, model, port, stop_on_signals())
