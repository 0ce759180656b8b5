"""Options that several commands share, and the settings that they stand for."""

from pathlib import Path
from typing import Annotated

import typer

from wildsift.core.terms import Method, Strategy

FOLDER_HELP = "A camera's folder, or a recorder's if it holds mostly recordings."

Folders = Annotated[list[Path] | None, typer.Argument(metavar="FOLDER", help=FOLDER_HELP)]
Config = Annotated[Path | None, typer.Option(help="The station's TOML settings.")]
Broker = Annotated[str | None, typer.Option(help="mqtt[s]://HOST:PORT")]
Name = Annotated[str | None, typer.Option(help="The station's name in the dashboard.")]
State = Annotated[Path | None, typer.Option(help="The folder of the database.")]
Labels = Annotated[Path | None, typer.Option(help="Start from this labels file.")]
Model = Annotated[Path | None, typer.Option(help="A model file, for use without internet.")]
SoundRecipe = Annotated[str, typer.Option(help="The model for recordings.")]
MethodOption = Annotated[Method | None, typer.Option(help="default, or the paper's as published.")]
StrategyOption = Annotated[Strategy | None, typer.Option(help="How questions are picked.")]
PerSubfolder = Annotated[
    bool | None, typer.Option("--camera-per-subfolder", help="Each subfolder is a camera.")
]
DryRun = Annotated[bool | None, typer.Option("--dry-run", help="Only report; move nothing.")]


def folder_flags(folders: list[Path] | None, model: Path | None) -> dict[str, object]:
    """Folders on the command line take the place of all those in the settings."""
    from wildsift.system.folders import medium_of

    if not folders:
        return {"model": model}
    recorders = [path for path in folders if path.is_dir() and medium_of(path) == "sound"]
    cameras = [path for path in folders if path not in recorders]
    return {
        "cameras": [path.absolute() for path in cameras],
        "recorders": [path.absolute() for path in recorders],
        "model" if cameras else "sound_model": model,
    }


def station_flags(
    folders: list[Path] | None,
    state: Path | None,
    labels: Path | None,
    model: Path | None,
    method: Method | None,
    strategy: Strategy | None,
    camera_per_subfolder: bool | None,
    dry_run: bool | None,
) -> dict[str, object]:
    """What `run` and `station` have in common, by the settings' keys."""
    return folder_flags(folders, model) | {
        "state": state,
        "labels": labels,
        "method": method,
        "strategy": strategy,
        "camera_per_subfolder": camera_per_subfolder,
        "discard.dry_run": dry_run,
    }
