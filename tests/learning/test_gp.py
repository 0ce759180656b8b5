import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Gaussian

seeds = pytest.mark.parametrize("seed", range(15))


def problem(seed):
    rng = np.random.default_rng(seed)
    count, width = rng.integers(2, 60), rng.integers(1, 20)
    vectors = rng.normal(size=(count, width))
    vectors[-1] = vectors[0]  # Cameras repeat themselves.
    targets = rng.choice([-1.0, 1.0], (count, 3) if seed % 2 else count)
    kernel = Gaussian(rng.uniform(0.5, 2) * np.sqrt(width))
    return kernel, vectors, targets, rng.uniform(0.01, 1, count), rng.normal(size=(25, width))


@seeds
def test_mean_and_variance_equal_scikit_learn(seed):
    kernel, vectors, targets, noise, probes = problem(seed)
    gp = GaussianProcess(kernel, vectors, targets, noise, prior=-0.4)
    peer = GaussianProcessRegressor(RBF(kernel.bandwidth), alpha=noise, optimizer=None)
    mean, deviation = peer.fit(vectors, targets + 0.4).predict(probes, return_std=True)

    np.testing.assert_allclose(gp.mean(probes), mean - 0.4, atol=1e-6)
    np.testing.assert_allclose(gp.variance(probes), deviation.reshape(25, -1)[:, 0] ** 2, atol=1e-6)


@seeds
def test_adding_labels_one_by_one_equals_fitting_them_at_once(seed):
    kernel, vectors, targets, noise, probes = problem(seed)
    whole = GaussianProcess(kernel, vectors, targets, noise, prior=0.3)
    grown = GaussianProcess(kernel, vectors[:0], targets[:0], 1.0, prior=0.3)
    for row in np.random.default_rng(seed).permutation(len(vectors)):
        grown.mean(probes)
        grown.add(vectors[[row]], targets[[row]], noise[[row]])

    np.testing.assert_allclose(grown.mean(probes), whole.mean(probes), atol=1e-6)
    np.testing.assert_allclose(grown.variance(probes), whole.variance(probes), atol=1e-6)


@seeds
def test_leave_one_out_equals_refitting(seed):
    kernel, vectors, targets, noise, _ = problem(seed)
    refits = []
    for row in range(len(vectors)):
        rest = np.arange(len(vectors)) != row
        gp = GaussianProcess(kernel, vectors[rest], targets[rest], noise[rest], prior=0.3)
        refits.append(gp.mean(vectors[[row]])[0])

    gp = GaussianProcess(kernel, vectors, targets, noise, prior=0.3)
    np.testing.assert_allclose(gp.leave_one_out(), refits, atol=1e-6)


def test_without_labels_it_is_the_prior():
    probes = np.random.default_rng(0).normal(size=(5, 2))
    gp = GaussianProcess(Gaussian(1), probes[:0], np.empty(0), 0.1, prior=lambda rows: rows[:, 0])

    np.testing.assert_array_equal(gp.mean(probes), probes[:, 0])
    np.testing.assert_array_equal(gp.variance(probes), 1)
    assert len(gp.leave_one_out()) == 0


def test_the_bandwidth_is_the_median_distance():
    vectors = np.random.default_rng(0).normal(size=(30, 4))

    assert Gaussian.fit(vectors).bandwidth == pytest.approx(np.median(pdist(vectors)))
    assert Gaussian.fit(np.ones((9, 4))).bandwidth == Gaussian.fit(vectors[:0]).bandwidth == 1


@seeds
def test_leaving_out_a_group_after_a_change_of_prior_equals_refitting(seed):
    kernel, vectors, targets, noise, _ = problem(seed)
    groups = np.random.default_rng(seed).integers(8, size=len(vectors))
    refits = np.empty_like(targets)
    for group in set(groups):
        rest = groups != group
        gp = GaussianProcess(kernel, vectors[rest], targets[rest], noise[rest], prior=0.3)
        refits[~rest] = gp.mean(vectors[~rest])

    gp = GaussianProcess(kernel, vectors, targets, noise, prior=-1.0)
    gp.leave_one_out()
    gp.set_prior(0.3)
    np.testing.assert_allclose(gp.leave_one_out(groups), refits, atol=1e-6)
