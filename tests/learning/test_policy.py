"""On made-up vectors."""

import numpy as np
import pytest

from wildsift.learning.empties.layout import CUES, ODDS, STILL_ODDS, VIEW, WIDTH
from wildsift.learning.empties.policy import (
    MAX_LABELS_A_CLASS,
    DiscardPolicy,
    TrainingSet,
    worth_keeping,
)
from wildsift.learning.empties.verdict import Opinion


def frames(rng, targets, scene=0.0):
    vectors = rng.normal(0, 0.03, (len(targets), 6))
    vectors[:, 0] += 0.15 * np.asarray(targets)
    vectors[:, 1] += scene
    return vectors.astype(np.float32)


def cued(rng, targets):
    """For the default method, with cues that tell the classes apart."""
    vectors = rng.normal(0, 0.005, (len(targets), WIDTH))
    vectors[:, [ODDS, STILL_ODDS]] += 4 * np.asarray(targets)[:, None]
    vectors[:, CUES] += np.asarray(targets)[:, None]
    vectors[:, VIEW] = 0
    return vectors.astype(np.float32)


def policy(rng, animals, empties, people=0, method="paper"):
    draw = frames if method == "paper" else cued
    targets = np.r_[np.ones(people + animals), -np.ones(empties)]
    labels = ["person"] * people + ["animal"] * animals + ["empty"] * empties
    training = TrainingSet.of(draw(rng, targets), labels, range(len(labels)))
    return DiscardPolicy(method, training, draw(rng, [1, -1] * 50))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("animals", "empties", "discarding", "may_delete", "words"),
    [
        (0, 0, False, False, "3 more with an animal and 5 more with nothing"),
        (2, 50, False, False, "1 more with an animal."),
        (3, 5, True, False, "17 more animal bursts"),
        (20, 5, True, True, "Quarantines empty frames."),
    ],
)
def test_it_quarantines_before_it_may_delete(rng, animals, empties, discarding, may_delete, words):
    model = policy(rng, animals, empties, method="default")
    assert model.status[:2] == (discarding, may_delete)
    assert words in model.status.summary
    reasons = {one.opinion for one in model.assess(cued(rng, [-1] * 50))}
    assert ("looks empty" in reasons) if discarding else (reasons == {Opinion.UNTRAINED})
    assert not any(opinion.empty for opinion in model.assess(cued(rng, [1] * 200)))


def test_people_do_not_earn_the_right_to_delete(rng):
    assert policy(rng, 2, 20, people=30, method="default").status[:2] == (True, False)


@pytest.mark.parametrize(("label", "blocks"), [("animal", True), ("person", False)])
def test_a_barely_visible_person_does_not_block_discarding(rng, label, blocks):
    labels = [label] + ["animal"] * 25 + ["empty"] * 25
    vectors = frames(rng, [-1] + [1] * 25 + [-1] * 25)
    vectors[0] = vectors[26:].mean(axis=0)
    missed = [True] + [False] * 50
    training = TrainingSet.of(vectors, labels, range(51), missed)
    status = DiscardPolicy("paper", training, frames(rng, [1, -1] * 50)).status
    assert (status.suspect == 0, "looks empty" in status.summary) == (blocks, blocks)


def test_the_papers_method_has_no_check_on_labels_and_so_deletes_nothing(rng):
    status = policy(rng, 30, 30).status
    assert status[:2] == (True, False)
    assert "nothing is deleted" in status.summary


def test_another_scene_is_never_empty_and_is_asked_about_once_it_recurs(rng):
    model = policy(rng, 25, 25)
    moved, usual = frames(rng, [-3] * 20, scene=0.7), frames(rng, [-1] * 20)
    opinions = model.assess(moved)
    assert not any(opinion.empty for opinion in opinions)
    assert "unfamiliar scene" in {one.opinion for one in opinions}
    assert model.scene_changed(moved)
    assert not model.scene_changed(np.r_[moved, usual[:1]])
    assert model.seek(np.r_[usual, moved[:1]], 100 + np.arange(21), 5) == []
    ((index, _),) = model.seek(np.r_[usual, moved], 100 + np.arange(40), 5)
    assert index >= 20


def test_it_seeks_animals_of_distinct_bursts_only_while_they_are_scarce(rng):
    pool, bursts = frames(rng, [-1] * 500 + [1] * 10), 100 + np.arange(510) // 5
    sought = [bursts[index] for index, _ in policy(rng, 3, 20).seek(pool, bursts, 10)]
    assert sorted(sought) == [200, 201]
    assert policy(rng, 20, 20).seek(pool, bursts, 10) == []


@pytest.mark.parametrize(("answered", "asked"), [(0, [1]), (19, [1]), (20, [])])
def test_it_asks_about_a_frame_that_alone_keeps_a_burst_but_not_for_ever(rng, answered, asked):
    targets = np.r_[np.ones(25), -np.ones(60)]
    vectors = cued(rng, targets)
    vectors[25 : 25 + answered, ODDS] = -1
    labels = ["animal" if target > 0 else "empty" for target in targets]
    training = TrainingSet.of(vectors, labels, range(len(labels)))
    model = DiscardPolicy("default", training, cued(rng, [1, -1] * 50))
    # One doubtful frame among empty ones, one beside an animal, and a burst of them.
    pool = cued(rng, [-1, -1, -1, -1, -1] + [-1, -1, -1, -1, 1] + [-1] * 5)
    pool[[1, 6, 10, 11, 12, 13, 14], ODDS] = -1
    assert [index for index, _ in model.seek(pool, 100 + np.arange(15) // 5, 5)] == asked


@pytest.mark.parametrize("strategy", ["emoc", "random", "entropy"])
def test_it_stops_asking_once_answers_barely_change_the_model(rng, strategy):
    pool = frames(rng, [1, -1] * 50)
    assert len(policy(rng, 0, 0).pick(pool, 5, pool[:0], strategy, rng)) == 5
    assert policy(rng, 300, 300).pick(pool, 5, pool[:0], strategy, rng) == []


def test_a_bounded_model_keeps_its_misses_and_as_many_bursts_as_it_can():
    numbers = np.arange(5 * MAX_LABELS_A_CLASS + 7)
    kept = worth_keeping(np.where(numbers < 7, -1, 1), numbers // 4, numbers == 8)
    assert len(kept) == MAX_LABELS_A_CLASS + 7
    assert {*range(7), 8, numbers[-1]} <= set(kept)
    assert len(set(kept[7:] // 4)) == MAX_LABELS_A_CLASS
