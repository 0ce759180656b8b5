"""What wrong labels cannot do, and what a model's name stands for."""

import itertools

import pytest

from testkit.support import wildsift
from tests.station.rig import Rig
from tests.station.test_quarantine import SHORT_OF_SPACE, deletable, discarding
from tests.station.test_questions import all_labels, answer_all, model
from wildsift.core.terms import DAY
from wildsift.formats.read.labels import read_labels
from wildsift.mqtt.messages import Controls, Interval, ModelReport, Question
from wildsift.station.db.vectors import newest, stack


def wait_out_questions_and_grace(rig):
    for _ in range(3):
        rig.work(15 * DAY)


@pytest.mark.parametrize("recheck", ["never asked", "unanswered", "slips again"])
def test_an_animal_labelled_empty_is_not_deleted(trained, recheck):
    rig = discarding(trained, **SHORT_OF_SPACE)
    slips = dict.fromkeys(rig.put_burst(301, True), "empty")
    rig.catch_up()
    rig.answer(slips, revision=1)
    if recheck != "never asked":
        rig.station.receive([Controls(revision=1, questions_per_day=5)])
        rig.work()
        assert slips.keys() & {q.frame for q in rig.mail(Question) if q.recheck}
        rig.station.receive([Controls(revision=2, questions_per_day=0)])
    if recheck == "slips again":
        rig.answer(slips, revision=2)
    wait_out_questions_and_grace(rig)
    assert rig.placed("deleted")
    assert slips.keys() <= set(rig.contents())


def test_a_burst_waits_for_the_answer_to_its_recheck(trained):
    rig = discarding(trained, **SHORT_OF_SPACE)
    frame = next(frame for frame in deletable(rig) if frame["id"] in rig.truth)
    mates = {row["id"] for row in rig.placed("quarantine") if row["burst"] == frame["burst"]}
    rig.answer({frame["id"]: "empty"}, revision=1)
    with rig.store.transaction():
        rig.station._open_questions.ask(frame["n"], 1.0, recheck=1)
    wait_out_questions_and_grace(rig)
    assert rig.placed("deleted")
    assert mates <= set(rig.contents())
    rig.answer({frame["id"]: "empty"}, revision=2)
    wait_out_questions_and_grace(rig)
    assert not mates & set(rig.contents())


def test_empty_on_everything_stops_deletion_and_claims_no_miss_rate(trained):
    rig, truth = trained(**SHORT_OF_SPACE, **{"questions.per_day": 1000}), all_labels()
    before = rig.contents()
    answer_all(rig, truth)
    assert model(rig).animals_missed.estimate == 0
    careless = dict.fromkeys(rig.truth, "empty")
    rig.answer(careless, revision=int(rig.now) + 1)
    rig.work(1)
    answer_all(rig, truth | careless)
    rig.restart(**{"questions.per_day": 0})
    wait_out_questions_and_grace(rig)
    assert rig.contents() == before
    said = wildsift("status", "--state", rig.state).stdout
    assert "ATTENTION  Nothing is deleted" in said
    assert "Animal bursts missed: unknown (95% interval 0% to 100%)" in said

    rig.answer(rig.truth, revision=int(rig.now))
    wait_out_questions_and_grace(rig)
    assert not rig.store.holds
    assert {truth[frame["id"]] for frame in rig.placed("deleted")} == {"empty"}


def test_an_unknown_miss_rate_is_sent_as_null():
    report = ModelReport(camera="ridge", animals_missed=Interval(estimate=None, low=0, high=1))
    assert b'"estimate":null' in report.payload


def test_one_model_name_gives_one_score(trained):
    rig, seen = discarding(trained), {}

    def look():
        (report,) = rig.status()["models"]
        learner = rig.station.learners.of("camera", "color")
        rows = newest(rig.store, learner.scope, 10_000)
        for row, opinion in zip(rows, learner.policy.assess(stack(rows)), strict=True):
            assert row["model"] == report["model"]
            assert row["score"] == pytest.approx(opinion.score, abs=1e-4)
            assert seen.setdefault((row["model"], row["n"]), row["score"]) == row["score"]

    look()
    for numbers in (range(100, 103), range(103, 125)):
        for number in numbers:
            rig.put_burst(number, False)
        rig.catch_up()
        look()
        name = rig.status()["models"][0]["model"]
        rig.restart()
        rig.work()
        look()
        assert rig.status()["models"][0]["model"] == name
    assert len({name for name, _ in seen}) > 1


def test_the_puma_of_hillside_outlives_a_slip(tmp_path, embedder, data):
    """A stretch of the season with true labels, then the puma as a lone frame."""
    rows = list(read_labels(data / "hillside/labels.csv"))
    puma = next(row for row in rows if row.file.name == "CA-01_0008386.jpg")
    rig = Rig(tmp_path, embedder, **SHORT_OF_SPACE, **{"questions.per_day": 0})
    bursts = [list(group) for _, group in itertools.groupby(rows, lambda row: row.burst)]
    bursts = [group for group in bursts if puma not in group]
    empty = [group for group in bursts if {row.label for row in group} == {"empty"}]
    animal = [group for group in bursts if {row.label for row in group} == {"animal"}]
    season = [row for group in empty + animal[-22:] for row in group[:2]]
    labels = {rig.put(row.file.name, row.file.read_bytes()): row.label for row in season}
    slip = rig.put(puma.file.name, puma.file.read_bytes())
    rig.catch_up()
    rig.answer(labels | {slip: "empty"}, revision=1)
    wait_out_questions_and_grace(rig)
    assert {labels.get(frame["id"]) for frame in rig.placed("deleted")} == {"empty"}
    assert slip in rig.contents()
