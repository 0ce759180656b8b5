import tracemalloc

import numpy as np
import pytest

from wildsift.learning.empties import classifier, layout
from wildsift.learning.empties.classifier import Classifier
from wildsift.learning.metrics import balanced_accuracy, calibration_error

methods = pytest.mark.parametrize("method", ["default", "paper"])


def camera(count, animals=0.5, gap=3.0, seed=0):
    """Vectors whose odds are normal in each class, `gap` deviations apart, in six scenes."""
    rng = np.random.default_rng(seed)
    targets = np.where(rng.random(count) < animals, 1.0, -1.0)
    signal = targets * gap / 2 + rng.normal(size=count)
    vectors = np.zeros((count, layout.WIDTH), np.float32)
    vectors[:, layout.ODDS], vectors[:, layout.STILL_ODDS] = gap * signal, -3
    vectors[:, layout.CUES] = signal[:, None] + rng.normal(0, 0.2, (count, 21))
    vectors[np.arange(count), layout.SCENERY.start + rng.integers(6, size=count)] = 1
    return vectors, targets


@methods
def test_a_rest_frees_memory_and_changes_nothing(method):
    vectors, targets = camera(400)
    tracemalloc.start()
    rested, awake = (Classifier(method, vectors[:300], targets[:300], vectors) for _ in range(2))
    before = tracemalloc.get_traced_memory()[0]
    rested.rest()
    rested.score(vectors)
    freed = before - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert freed > 300**2 * 8

    for model in (rested, awake):
        model.learn(vectors[300:310], targets[300:310], vectors)
    rested.rest()
    np.testing.assert_allclose(rested.p_animal(vectors), awake.p_animal(vectors), atol=1e-6)
    np.testing.assert_allclose(rested.pick(vectors, 5), awake.pick(vectors, 5), atol=1e-5)


@methods
def test_labels_learned_one_by_one_in_any_order_give_the_same_model(method):
    vectors, targets = camera(200)
    whole = Classifier(method, vectors[:40], targets[:40], vectors)
    grown = Classifier(method, vectors[:0], targets[:0], vectors)
    for row in reversed(range(40)):
        grown.learn(vectors[[row]], targets[[row]], vectors)

    np.testing.assert_allclose(grown.score(vectors), whole.score(vectors), atol=1e-3)
    np.testing.assert_allclose(grown.p_animal(vectors), whole.p_animal(vectors), atol=1e-3)
    np.testing.assert_allclose(grown.leave_one_out()[::-1], whole.leave_one_out(), atol=1e-3)


@methods
@pytest.mark.parametrize("labels, recent", [(0, 0), (0, 1), (1, 0), (5, 5)])
def test_it_works_with_next_to_nothing_and_with_identical_frames(method, labels, recent):
    vectors = np.repeat(camera(1)[0], 5, axis=0).astype(np.float16)
    model = Classifier(method, vectors[:labels], np.ones(labels), vectors[:recent])

    assert ((model.p_animal(vectors) >= 0) & (model.p_animal(vectors) <= 1)).all()
    assert np.isfinite(model.pick(vectors, 3, vectors[:1])[1]).all()
    assert model.leave_one_out(np.zeros(labels, int)).shape == (labels,)
    assert model.score(vectors[:0]).shape == (0,)


@pytest.mark.parametrize("animals", [0.03, 0.97])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_questions_show_both_classes_and_varied_scenes(animals, seed):
    vectors, targets = camera(600, animals, gap=4, seed=seed)
    asked, _ = Classifier("default", vectors[:0], targets[:0], vectors[:500]).pick(vectors, 8)

    assert min((targets[asked] > 0).sum(), (targets[asked] < 0).sum()) >= 2
    assert len(set(vectors[asked, layout.SCENERY].argmax(axis=1))) >= 4


@pytest.mark.parametrize("animals", [0.08, 0.92])
def test_a_rare_class_costs_neither_balance_nor_calibration(animals):
    figures = []
    for seed in range(4):  # One draw of 300 labels can be far from the camera's shares.
        vectors, targets = camera(3000, animals, gap=2.5, seed=seed)
        model = Classifier("default", vectors[:300], targets[:300], vectors[:500])
        paper = Classifier("paper", vectors[:300], targets[:300], vectors[:500])
        accuracies = [balanced_accuracy(targets, m.score(vectors)) for m in (model, paper)]
        figures.append([*accuracies, calibration_error(targets, model.p_animal(vectors))])
    accuracy, papers_accuracy, miscalibration = np.mean(figures, axis=0)

    assert accuracy > 0.84  # The best possible is 0.89.
    assert accuracy > papers_accuracy + 0.05
    assert miscalibration < 0.03


def test_labels_overrule_a_prior_that_takes_wind_for_animals():
    vectors, targets = camera(1000)
    vectors[:, layout.ODDS] += 6
    before, after = (Classifier("default", vectors[:n], targets[:n], vectors) for n in (0, 80))

    assert balanced_accuracy(targets, before.score(vectors)) < 0.75
    assert balanced_accuracy(targets, after.score(vectors)) > 0.88


def test_something_new_and_animal_like_is_not_scored_empty_for_keeping_still():
    vectors, targets = camera(200)
    model = Classifier("default", vectors, targets, vectors)
    resting = vectors[[vectors[:, layout.ODDS].argmin()]]
    assert model.score(resting) < -0.5

    resting[:, layout.STILL_ODDS] = 2
    assert model.score(resting) > 0


def test_a_full_model_keeps_the_rare_class_and_still_scores_every_label(monkeypatch):
    monkeypatch.setattr(classifier, "MAX_LABELS", 40)
    vectors, _ = camera(200)
    targets = np.repeat([1.0, -1.0], [10, 190])
    kept = np.r_[:10, 170:200]
    full = Classifier("paper", vectors, targets, vectors)
    same = Classifier("paper", vectors[kept], targets[kept], vectors)

    np.testing.assert_allclose(full.leave_one_out()[kept], same.leave_one_out())
    np.testing.assert_allclose(full.leave_one_out()[10:170], same.score(vectors[10:170]), atol=1e-5)


def test_scenes_of_different_views_are_far_apart():
    vectors = np.repeat(camera(1)[0], 2, axis=0)
    vectors[1, layout.VIEW] = 7
    model = Classifier("default", vectors[:0], np.empty(0), vectors)

    np.testing.assert_allclose(model.scene_distance(vectors, vectors), 1 - np.eye(2), atol=1e-3)
