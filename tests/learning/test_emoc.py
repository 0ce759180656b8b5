import numpy as np
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from wildsift.learning import emoc
from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Gaussian

NOISE = 0.1


def refit(bandwidth, vectors, targets):
    return GaussianProcessRegressor(RBF(bandwidth), alpha=NOISE, optimizer=None).fit(
        vectors, targets
    )


def by_refitting(bandwidth, vectors, targets, pool):
    """Equation 3 to the letter, for one output."""
    everything = np.vstack([vectors, pool])
    before = refit(bandwidth, vectors, targets)
    positive = norm.cdf(np.divide(*before.predict(pool, return_std=True)))
    changes = np.zeros(len(pool))
    for row, candidate in enumerate(pool):
        for label, chance in (1, positive[row]), (-1, 1 - positive[row]):
            after = refit(bandwidth, np.vstack([vectors, candidate]), np.append(targets, label))
            moved = after.predict(everything) - before.predict(everything)
            changes[row] += chance * abs(moved).mean()
    return changes


@pytest.mark.parametrize("seed", range(10))
def test_emoc_equals_refitting_for_each_candidate_and_label(seed):
    rng = np.random.default_rng(seed)
    count, width, outputs = rng.integers(1, 25), rng.integers(1, 8), 1 + seed % 2
    vectors, pool = rng.normal(size=(count, width)), rng.normal(size=(8, width))
    targets = rng.choice([-1.0, 1.0], (count, outputs))
    bandwidth = rng.uniform(0.5, 3)
    expected = sum(by_refitting(bandwidth, vectors, column, pool) for column in targets.T)
    gp = GaussianProcess(Gaussian(bandwidth), vectors, targets, NOISE)

    np.testing.assert_allclose(emoc.changes(gp, pool, NOISE), expected, atol=1e-6)
    (index,), (value,) = emoc.pick(gp, pool, 1, NOISE)
    assert index == expected.argmax()
    assert value == pytest.approx(expected.max(), abs=1e-6)


@pytest.fixture
def clusters():
    """Six scenes, twenty near-copies of each, and a model without labels."""
    rng = np.random.default_rng(1)
    pool = np.repeat(rng.normal(size=(6, 10)), 20, axis=0) + rng.normal(0, 0.01, (120, 10))
    return GaussianProcess(Gaussian(2), pool[:0], np.empty(0), NOISE), pool


def test_a_batch_has_no_near_duplicates(clusters):
    indices, _ = emoc.pick(*clusters, 6, NOISE)

    assert sorted(indices // 20) == list(range(6))


def test_pending_questions_count_like_earlier_picks(clusters):
    gp, pool = clusters
    indices, values = emoc.pick(gp, pool, 5, NOISE)
    later, later_values = emoc.pick(gp, pool, 2, NOISE, pending=pool[indices[:3]])

    np.testing.assert_array_equal(later, indices[3:])
    np.testing.assert_allclose(later_values, values[3:], atol=1e-6)


def test_importance_steers_the_pick(clusters):
    gp, pool = clusters
    for scene in range(6):
        (index,), _ = emoc.pick(
            gp, pool, 1, NOISE, importance=lambda mean, _, s=scene: np.arange(120) // 20 == s
        )
        assert index // 20 == scene


def test_a_small_pool_is_picked_whole_and_once(clusters):
    gp, pool = clusters

    assert sorted(emoc.pick(gp, pool[:4], 9, NOISE)[0]) == [0, 1, 2, 3]
    assert len(emoc.pick(gp, pool[:0], 9, NOISE)[0]) == 0


def test_a_large_pool_in_single_precision_gets_a_nearly_best_pick(monkeypatch):
    rng = np.random.default_rng(2)
    pool = rng.normal(size=(1500, 6))
    gp = GaussianProcess(Gaussian(2.5), pool[:40], np.sign(pool[:40, 0]), NOISE)
    (index,), _ = emoc.pick(gp, pool.astype(np.float32), 1, NOISE)
    monkeypatch.setattr(emoc, "MAX_REFERENCES", 10_000)
    exact = emoc.changes(gp, pool, NOISE)

    assert exact[index] > 0.9 * exact.max()
