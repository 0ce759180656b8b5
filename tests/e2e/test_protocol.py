"""docs/protocol.md is true: its examples drive a real station, and it names every field."""

import json
import os
import re
import subprocess

from PIL import Image

from testkit.frames import burst
from testkit.support import ROOT, program, wait_for
from wildsift.core.records import Record
from wildsift.mqtt.messages import CameraHealth, Interval, Json, ModelReport
from wildsift.station.db.records import read_records

DOCUMENT = (ROOT / "docs/protocol.md").read_text()


def test_the_shell_examples_label_a_frame(tmp_path, model_file, mosquitto, launch):
    program("mosquitto_pub")
    camera, state = tmp_path / "camera", tmp_path / "state"
    camera.mkdir()
    for index, frame in enumerate(burst(0, animal=True)):
        (camera / f"{index}.jpg").write_bytes(frame.data)
    where = ["--name", "north", "--state", state, "--broker", mosquitto.url]
    launch("station", camera, *where, env={"WILDSIFT_BURST_SECONDS": "2"})

    done = subprocess.run(
        ["sh", "-ec", "\n".join(re.findall(r"```sh\n(.*?)```", DOCUMENT, re.DOTALL))],
        env=os.environ | {"MQTT": f"-h 127.0.0.1 -p {mosquitto.port}", "STATION": "north"},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        check=True,
        timeout=120,
    )
    health, ack = map(json.loads, done.stdout.splitlines())
    assert health["online"]
    assert ack["ids"] == ["fix-1"]
    with Image.open(tmp_path / "preview.jpg") as picture:
        assert picture.load() and picture.format == "JPEG"
    asked = json.loads((tmp_path / "question.json").read_text())["frame"]
    (record,) = wait_for(lambda: [one for one in read_records(state) if one.label])
    assert (record.frame, record.label, record.species) == (asked, "animal", ["Red fox"])


def test_every_field_is_described():
    sections = dict(re.findall(r"### (\w+)(.*?)(?=\n##|\Z)", DOCUMENT, re.DOTALL))
    described = [(kind.subject, kind) for kind in Json.__subclasses__()]
    described += [("records", Record), ("health", CameraHealth), (ModelReport.subject, Interval)]
    for subject, kind in described:
        for name in kind.model_fields.keys() - {"id"}:
            assert f"`{name}`" in sections[subject], (subject, name)
