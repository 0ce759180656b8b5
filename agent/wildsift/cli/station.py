"""wildsift station"""

from pathlib import Path
from typing import Annotated

import typer

from wildsift.terms import Method, Strategy

app = typer.Typer()

FolderHelp = "A camera's folder, or a recorder's if it holds only recordings."
Config = Annotated[Path | None, typer.Option(help="The station's TOML settings.")]
State = Annotated[Path | None, typer.Option(help="The folder of the database.")]
Labels = Annotated[Path | None, typer.Option(help="Start from this labels file.")]
Model = Annotated[Path | None, typer.Option(help="A model file, for use without internet.")]
MethodOption = Annotated[Method | None, typer.Option(help="default, or the paper's as published.")]
StrategyOption = Annotated[Strategy | None, typer.Option(help="How questions are picked.")]
PerSubfolder = Annotated[
    bool | None, typer.Option("--camera-per-subfolder", help="Each subfolder is a camera.")
]
DryRun = Annotated[bool | None, typer.Option("--dry-run", help="Only report; move nothing.")]


def folder_flags(folders: list[Path] | None, model: Path | None) -> dict[str, object]:
    """Folders on the command line take the place of all those in the settings."""
    from wildsift.folders import medium_of

    if not folders:
        return {"model": model}
    recorders = [path for path in folders if path.is_dir() and medium_of(path) == "sound"]
    cameras = [path for path in folders if path not in recorders]
    return {
        "cameras": [path.absolute() for path in cameras],
        "recorders": [path.absolute() for path in recorders],
        "model" if cameras else "sound_model": model,
    }


@app.command()
def station(
    folders: Annotated[list[Path] | None, typer.Argument(metavar="FOLDER", help=FolderHelp)] = None,
    config: Config = None,
    broker: Annotated[str | None, typer.Option(help="mqtt[s]://HOST:PORT")] = None,
    name: Annotated[str | None, typer.Option(help="The station's name in topics.")] = None,
    state: State = None,
    labels: Labels = None,
    model: Model = None,
    method: MethodOption = None,
    strategy: StrategyOption = None,
    camera_per_subfolder: PerSubfolder = None,
    dry_run: DryRun = None,
) -> None:
    """Watch folders, ask over MQTT, and set empty frames aside."""
    from wildsift.service import stop_on_signals
    from wildsift.settings import load_settings
    from wildsift.station.daemon import run_station
    from wildsift.station.settings import StationSettings

    flags = folder_flags(folders, model) | {
        "broker.url": broker,
        "name": name,
        "state": state,
        "labels": labels,
        "method": method,
        "strategy": strategy,
        "camera_per_subfolder": camera_per_subfolder,
        "discard.dry_run": dry_run,
    }
    run_station(load_settings(StationSettings, config, flags), stop_on_signals())
