import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, top_k_accuracy_score

from wildsift.learning.metrics import measure


@pytest.mark.parametrize("digits", [0, 1, 9])  # Few digits make many ties.
@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_equal_scikit_learn(seed, digits):
    rng = np.random.default_rng(seed)
    present = rng.random((80, 7)) < 0.2
    present[:, 0], present[:, 1] = False, True  # Neither can be ranked.
    scores = (present + rng.normal(size=present.shape)).round(digits)
    metrics = measure(present, scores)
    assert metrics.cmap == pytest.approx(average_precision_score(present[:, 2:], scores[:, 2:]))
    assert metrics.auroc == pytest.approx(roc_auc_score(present[:, 2:], scores[:, 2:]))


def test_top1_equals_scikit_learn_where_each_segment_has_one_species():
    rng = np.random.default_rng(0)
    species = rng.integers(5, size=100)
    present = np.eye(5, dtype=bool)[species]
    scores = present + rng.normal(size=present.shape)
    assert measure(present, scores).top1 == pytest.approx(
        top_k_accuracy_score(species, scores, k=1)
    )


def test_top1_accepts_any_species_present_and_skips_silence():
    present = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0]], bool)
    assert measure(present, np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])).top1 == 0.5
