"""What the first release stored opens whole in every later version.

format-1.tar.xz holds a camera's folder, a station's state and a hub's, written by commit 7cce24c
from simulated frames. Afterwards the folder's path was set to /srv/camera, and the scene history
was cut to two frames for its size. Never write it again: a later release gets its own archive.
"""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from testkit.frames import sha
from testkit.support import wait_for, wildsift
from tests.formats.validators import read_csv
from tests.hub.rig import RunningHub, ScriptedStation
from tests.station.rig import Rig
from wildsift.hub.db import schema as hub_schema
from wildsift.mqtt.messages import Question, Restore
from wildsift.station.db import schema as station_schema
from wildsift.system.database import open_database

STATION, HUB = "state/station.db", "hub/hub.db"
FORMATS = [(STATION, station_schema.MIGRATIONS), (HUB, hub_schema.MIGRATIONS)]
SPECIES = "Vulpes vulpes"
COUNTS = {"frames": 67, "labels": 59, "quarantined": 28, "deleted": 1, "open_questions": 2}


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    query(tmp_path / STATION, "UPDATE folders SET path = ?", bytes(tmp_path / "camera"))
    return tmp_path


def query(file, statement, *values):
    with closing(sqlite3.connect(file)) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(statement, values)]


def column(file, statement):
    return [value for row in query(file, statement) for value in row.values()]


def succeed(*arguments):
    done = wildsift(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("name", "migrations"), FORMATS, ids=["station", "hub"])
def test_the_first_script_is_as_released(released, name, migrations):
    open_database(released / "new.db", migrations[:1]).close()
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert query(released / "new.db", schema) == query(released / name, schema)


@pytest.mark.parametrize(("name", "migrations"), FORMATS, ids=["station", "hub"])
def test_every_row_survives_the_migrations(released, name, migrations):
    file = released / name
    tables = column(file, "SELECT name FROM sqlite_master WHERE type = 'table'")
    before = {table: query(file, f"SELECT * FROM {table}") for table in tables}
    assert all(before[table] for table in ("frames", "labels", "questions", "models", "outbox"))
    for species in before.get("species", []):
        del species["medium"]  # Pictures and sound now share one list.
    open_database(file, migrations).close()
    assert column(file, "PRAGMA user_version") == [len(migrations)]
    assert column(file, "PRAGMA integrity_check") == ["ok"]
    for table, rows in before.items():
        after = query(file, f"SELECT {', '.join(rows[0])} FROM {table}") if rows else []
        assert [row for row in rows if row not in after] == [], table


def test_status_and_export_work_before_any_service_has_started(released):
    stored = [(released / name).read_bytes() for name in (STATION, HUB)]
    status = json.loads(succeed("status", "--json", "--state", released / "state"))
    assert {key: status[key] for key in COUNTS} == COUNTS
    (deleted,) = column(released / STATION, "SELECT frame FROM ledger")
    assert deleted in succeed("status", "--ledger", "--state", released / "state")
    for state in ("state", "hub"):
        out = released / f"{state}.csv"
        succeed("export", "--state", released / state, "--format", "csv", "--out", out)
        labels = {row["file"]: row["label"] for row in read_csv(out)}
        assert len(labels) == COUNTS["frames"]
        assert sum(map(bool, labels.values())) == COUNTS["labels"]
        assert SPECIES in out.read_text()
    assert [(released / name).read_bytes() for name in (STATION, HUB)] == stored


def test_restore_works_before_any_service_has_started(released):
    frames = query(released / STATION, "SELECT id, path FROM frames WHERE place = 'quarantine'")
    said = succeed("restore", "--all", "--state", released / "state")
    assert f"Restored {COUNTS['quarantined']} frames" in said
    for frame in frames:
        assert sha((released / "camera" / os.fsdecode(frame["path"])).read_bytes()) == frame["id"]


def test_a_station_runs_on(released, embedder):
    (clock,) = column(released / STATION, "SELECT value FROM facts WHERE key = 'clock'")
    waiting = set(column(released / STATION, "SELECT id FROM outbox"))
    rig = Rig(released, embedder)
    rig.now = json.loads(clock)[0]
    before, wanted = rig.contents(), rig.placed("quarantine")[0]
    assert rig.station.controls.discarding_paused
    rig.work()  # Pictures that waited pass the person detector first, and go without a comparison.
    mail = rig.mail()
    assert {id_ for id_ in waiting if "comparison" not in id_} <= {message.id for message in mail}
    (question,) = [message for message in mail if isinstance(message, Question)]
    new = rig.put_burst(101, True)
    rig.answer({question.frame: "animal"})
    rig.station.receive([Restore(frame=wanted["id"])])
    rig.catch_up()
    status = rig.status()
    assert status["frames"] == COUNTS["frames"] + len(new) + 1  # And a clip, which 0.1.0 left out.
    assert status["labels"] == COUNTS["labels"] + 1
    assert all(rig.frame(frame)["p_animal"] is not None for frame in new)
    assert rig.contents() == sorted([*before, *new])
    assert sha(rig.home(wanted).read_bytes()) == wanted["id"]


def test_the_hub_shows_what_it_held_and_sends_what_waited(released, mosquitto):
    file = released / HUB
    previews = query(
        file,
        "SELECT frame, payload FROM media JOIN frames ON id = frame_id WHERE part = 'preview'",
    )
    assert previews
    (waiting,) = column(file, "SELECT id FROM outbox")
    (fox,) = column(file, "SELECT DISTINCT frame FROM detections JOIN frames ON id = frame_id")
    hub = RunningHub(released / "hub", mosquitto.url).start()
    station = ScriptedStation(mosquitto.url, "rig")
    try:
        client = hub.client()
        for page, words in {
            "/stations": "rig",
            "/stations/rig": "paused",
            "/stations/rig/frames?camera=camera": "/frames/rig/",
            "/labels": SPECIES,
            f"/frames/rig/{fox}": SPECIES,
        }.items():
            reply = client.get(page)
            assert (reply.status, words in reply.text) == (200, True), page
        for preview in previews:
            assert client.get(f"/frames/rig/{preview['frame']}").status == 200
            assert client.get(f"/media/rig/{preview['frame']}/preview").body == preview["payload"]
        station.greet()
        wait_for(lambda: waiting in [label.id for label in station.heard("label")])
    finally:
        station.link.stop()
        hub.stop()
