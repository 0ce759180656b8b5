import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wildsift.core.errors import WildsiftError
from wildsift.core.words import plural
from wildsift.hub.db.schema import FILE as HUB_FILE
from wildsift.station.db.schema import FILE as STATION_FILE
from wildsift.system.paths import existing_state

if TYPE_CHECKING:
    from wildsift.core.deployments import Deployments
    from wildsift.core.records import Record

app = typer.Typer()

StateOption = Annotated[
    Path | None, typer.Option("--state", help="A station's or a hub's state folder.")
]
HubOption = Annotated[
    bool, typer.Option("--hub", help="The hub's records, where a station shares its folder.")
]
DeploymentsOption = Annotated[
    Path | None,
    typer.Option(
        "--deployments",
        metavar="CSV",
        help="A row for each deployment: camera, place, latitude, longitude, start, end,"
        " time_zone, clock_correction_s.",
    ),
]
ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project",
        metavar="TOML",
        exists=True,
        dir_okay=False,
        help="For camtrap-dp: title, contact, sampling_design, capture_method and license.",
    ),
]


@app.command()
def export(
    format: Annotated[str, typer.Option(help="csv, megadetector, coco, camtrap-dp or raven.")],
    out: Annotated[Path, typer.Option(help="The file to write; for camtrap-dp a folder or .zip.")],
    state: StateOption = None,
    hub: HubOption = False,
    deployments: DeploymentsOption = None,
    project: ProjectOption = None,
) -> None:
    """Write a station's or hub's records for other tools. Discarded frames are included."""
    refuse_medium(out)
    state = state or existing_state()
    if not means_hub(state, hub):
        from wildsift.station.db.records import read_records

        known = station_deployments(state)
    else:
        from wildsift.hub.db.records import read_deployments, read_records
        from wildsift.hub.fleet.status import read_missing_note

        known = read_deployments(state)
        if note := read_missing_note(state):
            print(note, file=sys.stderr)
    if out.resolve() in (state.resolve() / STATION_FILE, state.resolve() / HUB_FILE):
        raise WildsiftError(f"{out} is the state itself. Choose another --out.")
    export_records(format, read_records(state), known, deployments, project, out)


def station_deployments(state: Path) -> "Deployments":
    """Its settings' own, overruled by the dashboard that shares its folder, as under `run`."""
    from wildsift.hub.db.records import read_kept_deployments
    from wildsift.station.db.records import read_deployments
    from wildsift.station.db.status import read_status

    own = read_deployments(state)
    if not (state / HUB_FILE).exists():
        return own
    return {**own, **read_kept_deployments(state, read_status(state)["name"])}


def refuse_medium(out: Path) -> None:
    """A shell pattern after --out, or a slip of the tab key, must not cost a picture."""
    from wildsift.system.folders import is_medium

    if is_medium(out.name, "picture") or is_medium(out.name, "sound"):
        raise WildsiftError(f"{out} is the name of a picture or recording. Choose another --out.")


def means_hub(state: Path, asked: bool) -> bool:
    """Whether to read the hub's records in this folder, and not a station's."""
    if not asked and _means_station(state):
        return False
    if not asked and not (state / HUB_FILE).exists():
        raise WildsiftError(f"There is no {STATION_FILE} or {HUB_FILE} in {state}. Check --state.")
    return True


def _means_station(state: Path) -> bool:
    """A station that has seen nothing does not hide the hub in its folder."""
    from wildsift.hub.access.enrolment import enrolled_stations
    from wildsift.station.db.records import read_records

    if not (state / STATION_FILE).exists():
        return False
    if not (state / HUB_FILE).exists():
        return True
    if not any(read_records(state)):
        return False
    if enrolled_stations(state):
        print("These are this machine's own records. Add --hub for the fleet's.", file=sys.stderr)
    return True


def export_records(
    format: str,
    records: "Iterable[Record]",
    deployments: "Deployments",
    deployments_file: Path | None,
    project_file: Path | None,
    out: Path,
    may_be_empty: bool = False,
) -> None:
    from wildsift.formats.read.deployments import read_deployments
    from wildsift.formats.read.project import Project
    from wildsift.formats.write.camtrap import MissingFactsError
    from wildsift.formats.write.export import write_export
    from wildsift.system.settings import load_settings

    if deployments_file:
        if deployments_file.resolve() in (out.resolve(), out.resolve() / "deployments.csv"):
            raise WildsiftError(f"The export would replace {deployments_file}. Change --out.")
        deployments, notes = read_deployments(deployments_file, deployments)
        sys.stderr.writelines(f"{note}\n" for note in notes)
    project = load_settings(Project, project_file, {})
    try:
        summary = write_export(format, records, deployments, project, out, may_be_empty)
    except MissingFactsError as error:
        raise WildsiftError(
            f"{error} They go in the files of --project and --deployments."
        ) from error
    for note in summary.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {plural(summary.records, 'record')} to {out}.")
