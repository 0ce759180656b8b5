import gc
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wildsift.cli.export import (
    DeploymentsOption,
    HubOption,
    StateOption,
    means_hub,
    station_deployments,
)
from wildsift.core.errors import WildsiftError
from wildsift.core.words import plural
from wildsift.system.paths import existing_state

if TYPE_CHECKING:
    from wildsift.results.season import Source

app = typer.Typer()


@app.command()
def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and the tables.")],
    records: Annotated[
        Path | None,
        typer.Argument(help="A CSV export, any table of camera,time,species, or a Camtrap DP."),
    ] = None,
    state: StateOption = None,
    hub: HubOption = False,
    deployments: DeploymentsOption = None,
    gap_minutes: Annotated[
        float, typer.Option(min=0, help="A longer gap between records starts a new event.")
    ] = 30,
    occasion_days: Annotated[
        int, typer.Option(min=1, max=3660, help="Days in a column of the detection matrix.")
    ] = 7,
) -> None:
    """Species, events, trap nights and activity, as one page and as tables."""
    from wildsift.formats.read.deployments import read_deployments
    from wildsift.results.caveats import caveats
    from wildsift.results.report import REPORT, write_report
    from wildsift.results.season import Occasions, season_of

    if records and (state or hub):
        raise WildsiftError("Give either RECORDS or --state, not both.")
    if not math.isfinite(gap_minutes):
        raise WildsiftError("Give --gap-minutes a number, such as 30.")
    _check_out(out, records, deployments)
    gc.disable()  # Nothing here forms cycles, and looking for them takes a fifth of the time.
    source = _read_table(records) if records else _read_state(state or existing_state(), hub)
    if deployments:
        table = read_deployments(deployments, source.deployments)
        source = source._replace(deployments=table.deployments, notes=[*source.notes, *table.notes])
    season = season_of(source, gap_minutes)
    if not season.cameras:
        raise WildsiftError("There are no records to report yet.")
    write_report(season, Occasions(season, occasion_days), source.notes, out)
    for note in (*source.notes, *caveats(season)):
        print(note, file=sys.stderr)
    print(
        f"{plural(sum(season.events.values()), 'event')} at {plural(len(season.cameras), 'camera')}"
        f" in {sum(camera.nights or 0 for camera in season.cameras):,.0f} trap nights."
        f" Open {out / REPORT}."
    )


def _check_out(out: Path, *inputs: Path | None) -> None:
    """A report replaces only an older report, and never what it is made from."""
    from wildsift.results.report import REPORT
    from wildsift.results.tables import TABLES

    for name in TABLES:
        if (path := out / name).exists() and (
            not (out / REPORT).exists() or path.resolve() in [p.resolve() for p in inputs if p]
        ):
            raise WildsiftError(f"The report would replace {path}. Choose another --out.")


def _read_table(path: Path) -> "Source":
    from wildsift.formats.read.sightings import read_sightings
    from wildsift.results.season import Source

    return Source(*read_sightings(path))


def _read_state(state: Path, hub: bool) -> "Source":
    from wildsift.results.season import Source

    if means_hub(state, hub):
        from wildsift.hub.results import read_source

        return read_source(state)
    from wildsift.core.sightings import sightings_in
    from wildsift.station.db.records import read_records
    from wildsift.station.db.status import read_status

    sightings, incomplete = list(sightings_in(read_records(state))), {}
    if backlog := read_status(state)["backlog"]:
        reason = f"The station has yet to look at {plural(backlog, 'file')}."
        incomplete = {seen.camera: reason for seen in sightings}
    return Source(sightings, station_deployments(state), incomplete=incomplete)
