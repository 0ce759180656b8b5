import gc
import re
import zipfile
from datetime import datetime

import pytest
from typer.testing import CliRunner

from tests.formats.test_formats import CAMERA, DEPLOYMENT, PROJECT, SEASON, SOUND, record
from tests.formats.validators import read_csv
from wildsift.cli import app
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.core.sightings import sightings_in
from wildsift.formats.read.labels import read_labels
from wildsift.formats.read.sightings import read_sightings
from wildsift.formats.write.export import write_export
from wildsift.results.season import Source, season_of


@pytest.fixture
def report(tmp_path):
    def run(records, *options):
        if isinstance(records, str):
            (tmp_path / "records.csv").write_text(records, encoding="utf-8")
            records = tmp_path / "records.csv"
        command = ["report", records, "--out", tmp_path / "out", *options]
        CliRunner().invoke(app, [*map(str, command)], catch_exceptions=False)
        return {path.stem: read_csv(path) for path in (tmp_path / "out").glob("*.csv")}

    yield run
    gc.enable()


def test_it_finds_the_events_that_camtrapr_finds(report, data):
    assert len(report(data / "survey/records.csv", "--gap-minutes", 60)["events"]) == 40
    assert len(report(data / "survey/records.csv", "--gap-minutes", 0)["events"]) == 56


def test_rates_have_zeros_and_the_page_is_one_file_with_text_as_text(report, tmp_path):
    table = tmp_path / "cameras.csv"
    table.write_text("camera,start,end\nridge,2026-03-01,2026-03-20\nford,2026-03-01,2026-03-10")
    records = "camera,time,species\nvm/ridge,2026-03-02 23:50,=<b>\nvm/ridge,2026-03-03 00:10,=<b>"
    tables = report(records, "--deployments", table)
    assert [list(row.values()) for row in tables["rates"]] == [
        ["ford", "'=<b>", "0", "10.0", "0.0"],
        ["vm/ridge", "'=<b>", "1", "20.0", "5.0"],
    ]
    assert [list(row.values())[2:] for row in tables["detections"]] == [["0", "0", "NA"], [*"100"]]
    page = (tmp_path / "out/report.html").read_text()
    assert "=&lt;b&gt;" in page and not re.search(r"=<b>|src=|href=|url\(", page)


@pytest.mark.parametrize(
    "text",
    [
        "Survey\n\nStation;Date;Time;Species\na;13.04.2026;5:07;Fox\nA;14.04.2026;17:00;fox\nTotal;;;2",
        "camera,DateTimeOriginal,species\na,2026:04:13 05:07:00,Fox\na,2026:04:14 17:00:00,Fox",
        "camera,time,species,burst\na,4/13/26 5:07 AM,Fox,3\na,4/14/26 5:00 PM,Fox,3",
        "camera,time,species\na,2026-04-14T17:00,Fox\na,2026-04-13T05:07,Fox\n"
        "a,2026-04-13T06:00,Blank\na,2026-04-13T07:00,human\na,2026-04-13T08:00,NA",
    ],
)
def test_tables_as_people_save_them(report, text):
    assert [list(row.values())[:3] for row in report(text)["events"]] == [
        ["a", "Fox", "2026-04-13T05:07:00"],
        ["a", "Fox", "2026-04-14T17:00:00"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera,time,species\na,03/04/2026 5:00,fox", "could be 4 March 2026 or 3 April 2026"),
        ("camera,time,species\na,dusk,fox", "row 2: 'dusk' is not a date and time"),
        ("camera,time,species\n,2026-04-13 05:07,fox", "row 2: It has no camera"),
        ("camera,time,species\n", "no records"),
    ],
)
def test_refusals_name_the_cause(report, text, message):
    with pytest.raises(WildsiftError, match=message):
        report(text)


@pytest.mark.parametrize("read", [read_sightings, lambda path: read_labels(path, path.parent)])
@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["a/observations.csv", "b\\observations.csv"], "both a/observations.csv and b.observ"),
        ([], "it has no observations.csv"),
        (["observations.csv"], r"dp\.zip.\w+\.csv has no column"),
    ],
)
def test_a_zip_must_hold_each_table_once(tmp_path, read, more, message):
    with zipfile.ZipFile(tmp_path / "dp.zip", "w") as archive:
        for name in ["deployments.csv", "media.csv", *more]:
            archive.writestr(name, "")
    with pytest.raises(WildsiftError, match=message):
        read(tmp_path / "dp.zip")


@pytest.mark.parametrize("word", ["NA", "#N/A", "nan", "NULL", "None", "-"])
def test_a_word_for_no_value_reads_as_an_empty_cell(tmp_path, word):
    def read(word):
        (table := tmp_path / "records.csv").write_text(
            "camera,time,frame,observation,species,count,burst,start_s,named_by,decided_by\n"
            f"NA,2026-04-13 05:07,1,animal,Fox,{word},{word},{word},{word},person\n"
            f"NA,2026-04-14 05:07,2,animal,{word},{word},{word},{word},{word},person\n"
        )
        return read_sightings(table).sightings

    assert read(word) == read("")
    assert [(one.camera, one.species) for one in read(word)] == [
        ("NA", "Fox"),
        ("NA", "unknown animal"),
    ]


def test_it_replaces_no_file_of_the_users(report, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/events.csv").write_text("mine")
    with pytest.raises(WildsiftError, match="would replace"):
        report("camera,time,species\na,2026-04-13 05:07,fox")
    assert (tmp_path / "out/events.csv").read_text() == "mine"


def test_an_export_gives_the_season_of_its_records_and_is_corrected_only_once(tmp_path):
    slow = {CAMERA: [Deployment(clock_correction_s=3600)]}
    records = SEASON + [one.model_copy(update={"camera": "pond"}) for one in SOUND[:1]]
    write_export("csv", records, slow, PROJECT, tmp_path / "export.csv")
    direct = season_of(Source(sightings_in(records), slow))
    assert direct.cameras[0].events[0].start == datetime(2026, 3, 28, 14)
    for deployments in ({}, slow):
        again = season_of(Source(read_sightings(tmp_path / "export.csv").sightings, deployments))
        assert [c.events for c in again.cameras] == [c.events for c in direct.cameras]
        assert again.decided == direct.decided == {"model": 5, "person": 4, "nobody": 4}


@pytest.mark.parametrize("format", ["csv", "camtrap-dp"])
def test_a_files_date_stays_out_of_the_activity_of_an_export(report, tmp_path, format):
    records = [record("a.jpg", 1, p_animal=0.9, time_source="file")]
    write_export(format, records, {CAMERA: [DEPLOYMENT]}, PROJECT, tmp_path / "export")
    tables = report(tmp_path / "export")
    assert [row["time_guessed"] for row in tables["events"]] == ["true"]
    assert {row["events"] for row in tables["activity"]} == {"0"}
