"""A station and a hub in one state folder, as under `wildsift run`."""

from datetime import timedelta

from testkit.frames import burst
from testkit.support import wildsift
from tests.station.fleet import Fleet, copy_database
from tests.station.rig import Rig
from wildsift.core.records import Deployment
from wildsift.hub.db import deployments


def test_report_and_export_use_the_deployments_given_in_the_dashboard(tmp_path, embedder):
    fleet = Fleet(tmp_path, rig := Rig(tmp_path, embedder))
    rig.put_burst(0, True)
    rig.catch_up()
    fleet.settle()
    start = burst(0, True)[0].taken - timedelta(minutes=1)
    with fleet.store.writing() as db:
        given = Deployment(place="Old ford", start=start, end=start + timedelta(days=40))
        deployments.keep(db, "rig/camera", [given])
    copy_database(tmp_path / "hub/hub.db", rig.state / "hub.db")

    for whose in ([], ["--hub"]):
        where = "--state", rig.state, *whose, "--out"
        assert "in 40 trap nights" in wildsift("report", *where, tmp_path / "report").stdout
        wildsift("export", "--format", "csv", *where, table := tmp_path / f"{len(whose)}.csv")
        assert "Old ford" in table.read_text(encoding="utf-8")
