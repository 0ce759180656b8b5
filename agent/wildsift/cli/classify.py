import os
from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.cli.export import DeploymentsOption, ProjectOption, export_records, refuse_medium
from wildsift.core.errors import WildsiftError
from wildsift.core.terms import Method

app = typer.Typer()


@app.command()
def classify(
    folder: Annotated[Path, typer.Argument(help="Pictures or recordings, subfolders included.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    labels: Annotated[
        Path | None,
        typer.Option(help="CSV of file,label or COCO JSON. Without it, nothing is judged empty."),
    ] = None,
    method: Annotated[
        Method, typer.Option(help="The paper's method is for reference.")
    ] = "default",
    camera_per_subfolder: Annotated[
        bool, typer.Option("--camera-per-subfolder", help="Each subfolder is its own camera.")
    ] = False,
    region: Annotated[
        list[str] | None,
        typer.Option(metavar="CAMERA,CAMERA", help="Cameras that share one model. Repeatable."),
    ] = None,
    model: options.Model = None,
    sound_recipe: options.SoundRecipe = "birdnet-v2.4",
    format: Annotated[
        str | None, typer.Option(help="Write one of the formats of `wildsift export` instead.")
    ] = None,
    deployments: DeploymentsOption = None,
    project: ProjectOption = None,
) -> None:
    """Judge every frame of a folder as a station would. Moves nothing; resumes if interrupted."""
    from wildsift.system.folders import medium_of
    from wildsift.system.tables import save_csv

    folder = Path(os.path.abspath(folder))
    _check_arguments(folder, out, labels, format)
    if medium_of(folder) == "sound":
        from wildsift.offline.sound_classify import COLUMNS, classify_recordings

        if region:
            raise WildsiftError("Recorders do not share models. Leave out --region.")
        records, rows, summary = classify_recordings(
            folder, labels, method, camera_per_subfolder, model, sound_recipe
        )
    else:
        from wildsift.offline.classify import COLUMNS, classify_pictures

        regions = [[camera.strip() for camera in names.split(",")] for names in region or []]
        records, rows, summary = classify_pictures(
            folder, labels, method, camera_per_subfolder, model, regions
        )
    if format:
        export_records(format, records, {}, deployments, project, out)
    else:
        save_csv(out, COLUMNS, rows)
        print(f"Wrote {len(rows):,} rows to {out}.")
    print(*summary, sep="\n")


def _check_arguments(folder: Path, out: Path, labels: Path | None, format: str | None) -> None:
    """A mistake must show now, not after an hour's work."""
    from wildsift.formats.write.export import find_format
    from wildsift.system.folders import check_folder

    check_folder(folder)
    if format:
        find_format(format)
    if labels and out.exists() and labels.exists() and out.samefile(labels):
        raise WildsiftError(f"{out} holds your labels. Choose another --out.")
    refuse_medium(out)
    if out.is_dir() and format != "camtrap-dp":
        raise WildsiftError(f"{out} is a folder. Give --out a file name, such as verdicts.csv.")
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not os.access(existing, os.W_OK):
        raise WildsiftError(f"Cannot write to {existing}. Choose another --out.")
