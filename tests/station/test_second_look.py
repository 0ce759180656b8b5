import shutil

import pytest

from tests.station.test_quarantine import discarding
from wildsift.core.terms import DAY
from wildsift.media.picture.embedder import FunctionEmbedder
from wildsift.media.picture.medium import PictureMedium
from wildsift.mqtt.messages import Question
from wildsift.station.db.records import read_records


def test_an_animal_has_a_box_which_the_close_up_shows(rig):
    truth = rig.put_burst(9, animal=True) | rig.put_burst(10, animal=False)
    rig.catch_up()
    records = {record.frame: record for record in read_records(rig.state)}
    assert {frame: bool(records[frame].boxes) for frame in truth} == {
        frame: label == "animal" for frame, label in truth.items()
    }
    question = next(one for one in rig.mail(Question) if truth[one.frame] == "animal")
    (x, y, width, height, *_), (left, top, side, _) = (
        records[question.frame].boxes[0],
        question.focus,
    )
    assert (
        left <= x < x + width <= left + side + 0.002 and top <= y < y + height <= top + side + 0.002
    )
    assert width * height < 0.25


def test_a_station_without_the_model_works_on_says_so_and_deletes_nothing(trained, embedder):
    rig = discarding(trained, **{"discard.delete_after_days": 14})
    rig.embedder = FunctionEmbedder(embedder.id, embedder.embed)
    rig.restart()
    rig.catch_up()
    rig.store.holds.clear()  # The frames' own evidence must suffice.
    rig.work(20 * DAY)
    assert rig.placed("quarantine") and not rig.placed("deleted")
    assert any("DINOv2" in alert for alert in rig.status()["alerts"])

    rig.embedder = embedder
    rig.restart()
    rig.catch_up()
    rig.work(20 * DAY)
    assert rig.placed("deleted")
    assert not any("DINOv2" in alert for alert in rig.status()["alerts"])


@pytest.mark.parametrize("damaged", [False, True])
def test_the_model_is_found_beside_the_first(model_file, tmp_path, monkeypatch, caplog, damaged):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    (first := tmp_path / "own.tflite").symlink_to(model_file)
    for file in model_file.parent.glob("dinov2-small-*.tflite"):
        shutil.copy(file, tmp_path)
        if damaged:
            (tmp_path / file.name).write_bytes(file.read_bytes()[:-1])
    assert (PictureMedium().load_embedder(file=first).crops is None) == damaged
    assert ("model fetch --out" in caplog.text) == damaged
