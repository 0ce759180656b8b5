import os
from pathlib import Path
from typing import Annotated

import typer

from wildsift.cli import options
from wildsift.cli.export import DeploymentsOption, ProjectOption, export_records, refuse_medium
from wildsift.core.errors import WildsiftError

app = typer.Typer()


@app.command()
def classify(
    folder: Annotated[Path, typer.Argument(help="Pictures or recordings, subfolders included.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    labels: Annotated[
        Path | None,
        typer.Option(
            help="A table, COCO JSON, Camtrap DP or sorted folder. Without it, every frame is kept."
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A station's settings to follow.")] = None,
    method: options.MethodOption = None,
    camera_per_subfolder: options.PerSubfolder = None,
    region: Annotated[
        list[str] | None,
        typer.Option(metavar="CAMERA,CAMERA", help="Cameras that share one model. Repeatable."),
    ] = None,
    model: options.Model = None,
    empties_only: Annotated[
        bool, typer.Option("--empties-only", help="Look for no species and no people: the fastest.")
    ] = False,
    sound_recipe: Annotated[str | None, typer.Option(help="The model for recordings.")] = None,
    format: Annotated[
        str | None, typer.Option(help="Write one of the formats of `wildsift export` instead.")
    ] = None,
    deployments: DeploymentsOption = None,
    project: ProjectOption = None,
) -> None:
    """Sift a folder as a station would. Moves nothing; resumes if interrupted."""
    from wildsift.station.settings import StationSettings
    from wildsift.system.folders import medium_of, unread_summary
    from wildsift.system.settings import load_settings
    from wildsift.system.tables import save_csv

    folder = Path(os.path.abspath(folder))
    flags = {"labels": labels, "method": method, "camera_per_subfolder": camera_per_subfolder}
    models = {"model": model, "sound_model": model, "sound_recipe": sound_recipe}
    settings = load_settings(StationSettings, config, flags | models)
    _check_arguments(folder, out, settings.labels, format)
    known = {camera: [one] for camera, one in settings.deployments.items()}
    if (medium := medium_of(folder)) == "sound":
        from wildsift.formats.read.deployments import read_deployments
        from wildsift.offline.classify.sound import classify_recordings

        if empties_only:
            raise WildsiftError("Recordings are never called empty. Leave out --empties-only.")
        if region:
            raise WildsiftError("Recorders do not share models. Leave out --region.")
        places = read_deployments(deployments, known).deployments if deployments else None
        result = classify_recordings(folder, settings, places)
    else:
        from wildsift.offline.classify.pictures import classify_pictures

        regions = [[camera.strip() for camera in names.split(",")] for names in region or []]
        result = classify_pictures(folder, settings, regions, empties_only)
    if format:
        export_records(
            format,
            result.records,
            known,
            deployments,
            project,
            out,
            may_be_empty=True,
        )
    else:
        save_csv(out, result.columns, result.rows)
        print(f"Wrote {len(result.rows):,} rows to {out}.")
    print(*result.summary, *unread_summary(folder, medium), sep="\n")


def _check_arguments(folder: Path, out: Path, labels: Path | None, format: str | None) -> None:
    """A mistake must show now, not after an hour's work."""
    from wildsift.formats.write.export import find_format
    from wildsift.system.folders import check_folder, nearest_existing

    check_folder(folder)
    if format:
        find_format(format)
    if labels and out.exists() and labels.exists() and out.samefile(labels):
        raise WildsiftError(f"{out} holds your labels. Choose another --out.")
    refuse_medium(out)
    if out.is_dir() and format != "camtrap-dp":
        raise WildsiftError(f"{out} is a folder. Give --out a file name, such as verdicts.csv.")
    existing = nearest_existing(out)
    if not os.access(existing, os.W_OK):
        raise WildsiftError(f"Cannot write to {existing}. Choose another --out.")
