"""A real run, exported from the station, the hub and classify, passes each validator."""

import json

import pytest
from PIL import Image

from testkit.support import wait_for, wildsift
from tests.formats.validators import read_csv, valid_camtrap, valid_coco, valid_megadetector
from wildsift.hub.db.records import read_records

CAMERA = "Forêt noire, nord"
# Summer time began in Berlin on 29 March 2026. The camera's clock is 90 s slow.
TAKEN = {
    "été, 1.JPG": ("2026:03:28 23:00:00", "2026-03-28T23:01:30+01:00"),
    "=2 à.JPG": ("2026:03:29 02:30:00", "2026-03-29T02:31:30+01:00"),
    "day 3/ranger.JPG": ("2026:03:30 12:00:00", "2026-03-30T12:01:30+01:00"),
}
DEPLOYMENT = {
    "latitude": "47.9",
    "longitude": "8.1",
    "start": "2026-03-01",
    "end": "2026-04-01",
    "time_zone": '"Europe/Berlin"',
    "clock_correction_s": "90",
}
PROJECT = """title = "Lynx"
contact = "Field office"
sampling_design = "targeted"
capture_method = "activityDetection"
"""


@pytest.fixture
def camera(tmp_path, data, model_file):
    folder = tmp_path / CAMERA
    (folder / "day 3").mkdir(parents=True)
    for source, (name, (stamp, _)) in zip(
        sorted(data.glob("rainforest/*.JPG"))[::10], TAKEN.items(), strict=False
    ):
        with Image.open(source) as picture:
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = stamp
            picture.save(folder / name, exif=exif)
    (tmp_path / "labels.csv").write_text(
        f'file,label\n"{folder}/été, 1.JPG",empty\n"{folder}/day 3/ranger.JPG",person\n'
    )
    (tmp_path / "project.toml").write_text(PROJECT)
    return folder


def check_formats(command, camera, data):
    def export(format, name):
        out = camera.parent / name
        project = ["--project", camera.parent / "project.toml"]
        done = wildsift(*command, *project, "--format", format, "--out", out)
        assert done.returncode == 0, done.stderr
        return out

    document = valid_megadetector(export("megadetector", "md.json"))
    assert [image["file"] for image in document["images"]] == list(TAKEN)
    assert [image["decided_by"] for image in document["images"]] == ["person", "model", "person"]
    assert len(valid_coco(export("coco", "coco.json"), pictures=camera)["images"]) == len(TAKEN)
    _, _, media, observations = valid_camtrap(export("camtrap-dp", "package"), data)
    assert [row["timestamp"] for row in media] == [true for _, true in TAKEN.values()]
    observations = [row for row in observations if row["observationLevel"] == "media"]
    assert [row["observationType"] for row in observations[::2]] == ["blank", "human"]
    assert [row["label"] for row in read_csv(export("csv", "x.csv"))] == ["empty", "", "person"]


def test_from_a_running_station_and_its_hub(camera, data, launch, tmp_path):
    facts = "\n".join(f"{name} = {value}" for name, value in DEPLOYMENT.items())
    (config := tmp_path / "station.toml").write_text(
        f'labels = "labels.csv"\nburst_seconds = 1\n[deployments.{json.dumps(CAMERA)}]\n{facts}'
    )
    state = tmp_path / "state"
    process = launch("run", camera, "--config", config, "--state", state)
    wait_for(lambda: "key=" in process.log.read_text())

    def reported():
        records = list(read_records(state))
        scored = [record for record in records if record.p_animal is not None]
        return len(scored) == 3 and sum(bool(record.label) for record in records) == 2

    wait_for(reported)
    check_formats(["export", "--state", state], camera, data)
    check_formats(["export", "--state", state, "--hub"], camera, data)

    refused = wildsift("export", "--state", state, "--format", "csv", "--out", state / "hub.db")
    assert "the state itself" in refused.stderr
    picture = camera / "été, 1.JPG"
    before = picture.read_bytes()
    refused = wildsift("export", "--state", state, "--format", "csv", "--out", picture)
    assert "the name of a picture" in refused.stderr
    assert picture.read_bytes() == before
    bare = wildsift("export", "--state", state, "--format", "camtrap-dp", "--out", tmp_path / "p")
    assert bare.stderr.count("\n") == 1
    assert "title, contact, sampling_design, capture_method" in bare.stderr


def test_from_classify(camera, data, tmp_path):
    table = tmp_path / "deployments.csv"
    table.write_text(f'camera,{",".join(DEPLOYMENT)}\n"{CAMERA}",{",".join(DEPLOYMENT.values())}')
    command = ["classify", camera, "--labels", tmp_path / "labels.csv", "--deployments", table]
    check_formats(command, camera, data)
    refused = wildsift(*command, "--format", "camtrap-dp", "--out", tmp_path)
    assert "would replace" in refused.stderr
