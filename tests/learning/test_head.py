import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from wildsift.learning.species.head import WEIGHT_DECAY, Head, RectifiedAdam


def test_head_reaches_the_optimum_of_penalized_cross_entropy():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2560, 5))  # Enough batches to converge.
    present = vectors @ rng.normal(size=(5, 3)) + rng.logistic(size=(2560, 3)) > 0
    learned = Head(vectors, present, rng).probabilities(vectors)
    for column in range(3):
        exact = LogisticRegression(C=1 / (WEIGHT_DECAY * present.size), tol=1e-8)
        exact.fit(vectors, present[:, column])
        assert learned[:, column] == pytest.approx(exact.predict_proba(vectors)[:, 1], abs=0.01)


def test_steps_follow_the_gradient_until_its_variance_is_known_then_only_its_sign():
    weights = np.zeros(2)
    optimizer, trail = RectifiedAdam(weights), [weights.copy()]
    for _ in range(6):
        optimizer.step(np.array([1.0, -50.0]), 0.05)
        trail.append(weights.copy())
    steps = np.diff(trail, axis=0)
    assert steps[:5] == pytest.approx(np.tile([-0.05, 2.5], (5, 1)), rel=1e-3)
    # The rectifier of Liu et al. at step 6, where the average spans 5.994 of at most 1999 steps.
    rectifier = np.sqrt(1.994 * 3.994 * 1999 / (1995 * 1997 * 5.994))
    assert steps[5] == pytest.approx([-0.05 * rectifier, 0.05 * rectifier], rel=1e-3)
