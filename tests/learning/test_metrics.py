import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from wildsift.learning.logistic import Odds
from wildsift.learning.metrics import balanced_accuracy, calibration_error, empties_removed

rng = np.random.default_rng(0)
SCORES = rng.normal(size=200_000)
CHANCES = 1 / (1 + np.exp(-(2 * SCORES - 1)))
TARGETS = np.where(rng.random(len(SCORES)) < CHANCES, 1.0, -1.0)


def test_balanced_accuracy_equals_scikit_learn():
    expected = balanced_accuracy_score(TARGETS, np.sign(SCORES))
    assert balanced_accuracy(TARGETS, SCORES) == pytest.approx(expected)


def test_empties_are_removed_only_below_the_animals_that_must_be_kept():
    scores = np.concatenate([np.arange(100.0), [-1, 0.5, 1, 3.5, 50]])
    targets = np.repeat([1, -1], [100, 5])

    assert [empties_removed(targets, scores, r) for r in (1, 0.99, 0.96)] == [0.2, 0.4, 0.8]


def test_calibration_error_is_the_gap_to_the_true_chances():
    assert calibration_error(TARGETS, CHANCES) < 0.01
    assert calibration_error(TARGETS, CHANCES / 2) == pytest.approx(CHANCES.mean() / 2, abs=0.01)


def test_odds_follow_many_labels_and_stay_put_without_any():
    before, doubt = Odds(8, 3), Odds(1, 1)

    assert before.refit(SCORES, TARGETS, doubt) == pytest.approx((2, -1), abs=0.1)
    assert before.refit(SCORES[:0], TARGETS[:0], doubt) == before
    assert before.refit(SCORES, -TARGETS, doubt).slope > 0
