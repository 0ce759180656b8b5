import io
import itertools
import random

import pytest
from PIL import Image

from testkit.frames import sha
from tests.station.rig import Rig
from tests.station.rig import burst as drawn
from wildsift.mqtt.messages import Answer, Chunk, Fetch, Hello, Media, Question, Records
from wildsift.mqtt.precedence import supersedes

FRAME = "0" * 64


def outcome(answers):
    held = None
    for answer in answers:
        held = answer if supersedes(answer, held) else held
    return held.label


def scores(rig):
    return {row["id"]: row["score"] for row in rig.placed("folder")}


@pytest.mark.parametrize("seed", range(20))
def test_the_highest_revision_wins_in_any_order_with_any_repeats(seed):
    rng = random.Random(seed)
    labels = rng.choices(["empty", "animal", "person", "unsure", None], k=4)
    answers = [Answer(frame=FRAME, label=label, revision=n) for n, label in enumerate(labels)]
    for order in itertools.permutations([*answers, rng.choice(answers)]):
        assert outcome(order) == labels[-1]


@pytest.mark.parametrize("keep", ["animal", "person", "vehicle", "unsure"])
@pytest.mark.parametrize("revision", [None, 3])
def test_without_a_higher_revision_empty_never_replaces_a_keep_label(keep, revision):
    answers = [
        Answer(frame=FRAME, label=keep, revision=revision),
        Answer(frame=FRAME, label="empty"),
    ]
    assert outcome(answers) == outcome(answers[::-1]) == keep


def test_a_corrected_or_withdrawn_label_leaves_no_trace(tmp_path, embedder):
    rigs = []
    for name in ("right", "corrected"):
        (tmp_path / name).mkdir()
        rigs.append(Rig(tmp_path / name, embedder, **{"discard.dry_run": True}))
        truth = {}
        for number in range(8):
            truth |= rigs[-1].put_burst(number, number % 2 == 1)
        rigs[-1].catch_up()
    right, corrected = rigs
    labels, extra = dict(list(truth.items())[::2]), list(truth)[1]
    right.answer(labels)
    right.work()
    corrected.answer(dict.fromkeys([extra, *labels], "animal"), revision=1)
    corrected.work()
    assert scores(corrected) != pytest.approx(scores(right), abs=1e-3)
    corrected.answer(dict(reversed(labels.items())) | {extra: None}, revision=2)
    corrected.work()
    assert scores(corrected) == pytest.approx(scores(right), abs=1e-6)


def test_another_embedder_learns_from_labelled_frames_whose_files_are_gone(rig):
    labels = rig.put_burst(0, False) | rig.put_burst(1, True)
    others = rig.put_burst(2, True)
    rig.catch_up()
    rig.answer(labels)
    rig.work()
    for frame in labels:
        rig.home(rig.frame(frame)).unlink()
    rig.catch_up()
    (before,) = rig.status()["models"]
    rig.embedder_id, rig.embedded = "next-embedder", 0
    rig.restart()
    rig.catch_up()
    (after,) = rig.status()["models"]
    assert rig.embedded == len(labels) + len(others)
    assert after["model"].startswith("next-embedder")
    assert after["animal_labels"] == before["animal_labels"] > 0
    assert after["empty_labels"] == before["empty_labels"] > 0
    assert {rig.frame(frame)["model"] for frame in others} == {after["model"]}


def test_a_station_starts_from_a_labels_file_once(rig, tmp_path):
    animal = next(iter(rig.put_burst(1, True)))
    rig.put_burst(0, False)
    (tmp_path / "labels.csv").write_text("File;Label\n000-0.jpg;Blank\n001-0.jpg;animal\n")
    rig.restart(labels=tmp_path / "labels.csv")
    rig.catch_up()
    (model,) = rig.status()["models"]
    assert (model["animal_labels"], model["empty_labels"]) == (1, 1)
    rig.answer({animal: None}, revision=1)
    (rig.folder / "000-0.jpg").unlink()
    rig.restart()
    assert rig.status()["labels"] == 1


def test_an_unknown_frame_is_refused_by_name(rig):
    ack = rig.station.receive(
        [Answer(id="a", frame=FRAME, label="empty"), Fetch(id="f", frames=[FRAME])]
    )
    assert (ack.ids, sorted(ack.refused)) == ([], ["a", "f"])
    assert rig.status()["labels"] == 0


def test_an_answer_acknowledges_its_question_and_pictures(rig):
    rig.put_burst(1, True)
    rig.catch_up()
    asked = rig.store.rows("SELECT frames.id FROM questions JOIN frames USING (n)")
    assert asked
    rig.answer({row["id"]: "animal" for row in asked})
    assert not rig.mail(Question | Media)


def test_an_original_arrives_whole_across_a_restart(rig):
    noise, file = random.Random(0).randbytes(3 * 1400 * 1100), io.BytesIO()
    Image.frombytes("RGB", (1400, 1100), noise).save(file, "JPEG")
    data = file.getvalue()
    assert len(data) > 900_000  # More than one window of chunks.
    rig.put("a.jpg", data)
    rig.catch_up()
    rig.station.receive([Fetch(frames=[sha(data)], original=True)])
    chunks = []
    for _ in range(4):
        rig.work()
        chunks += rig.mail(Chunk)
        rig.restart()
    assert b"".join(chunk.payload for chunk in chunks) == data


def test_a_new_hub_is_told_everything_again(rig):
    frames = rig.put_burst(1, True)
    rig.station.receive([Hello(hub="first")])
    rig.catch_up()
    rig.work(100)
    asked = {question.frame for question in rig.mail(Question)}
    rig.station.receive([Hello(hub="first")])
    rig.work(100)
    assert not rig.mail()
    rig.station.receive([Hello(hub="second")])
    rig.work(100)
    mail = rig.mail()
    assert {m.frame for m in mail if isinstance(m, Question)} == asked != set()
    assert {r.frame for m in mail if isinstance(m, Records) for r in m.records} == set(frames)


def test_an_edited_labels_file_does_not_call_a_reused_name_empty(rig, tmp_path):
    rig.put("a.jpg", drawn(0, False)[0].data)
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,empty\n")
    rig.restart(labels=tmp_path / "labels.csv")
    newer = rig.put("a.jpg", drawn(1, True)[0].data)
    added = rig.put("b.jpg", drawn(2, False)[0].data)
    (tmp_path / "labels.csv").write_text("file,label\na.jpg,empty\nb.jpg,empty\n")
    rig.restart()
    labelled = {row["frame"] for row in rig.store.rows("SELECT frame FROM labels")}
    assert added in labelled and newer not in labelled
