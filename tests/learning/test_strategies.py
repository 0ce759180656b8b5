from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from wildsift.core.terms import Strategy
from wildsift.learning import emoc
from wildsift.learning.gp import GaussianProcess
from wildsift.learning.kernel import Gaussian
from wildsift.learning.strategies import Pool, pick


def refuse(*_):
    raise AssertionError("this strategy should not need the model")


def picked(strategy, vectors, count, known=None, probabilities=None, seed=0):
    known = vectors[:0] if known is None else known
    pool = Pool(vectors, known, refuse if probabilities is None else lambda: probabilities, refuse)
    return [index for index, _ in pick(strategy, pool, count, np.random.default_rng(seed))]


@pytest.mark.parametrize("strategy", get_args(Strategy))
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    size=st.integers(0, 20),
    labels=st.integers(0, 5),
    count=st.integers(0, 25),
    outputs=st.sampled_from([(), (0,), (3,)]),
    identical=st.booleans(),
)
def test_picks_are_distinct_rated_and_repeatable(strategy, size, labels, count, outputs, identical):
    rng = np.random.default_rng(size)
    vectors = rng.normal(size=(size + labels, 4)).astype(np.float32) * (not identical)
    vectors, known = vectors[:size], vectors[size:]
    probabilities = rng.choice([0, 0.3, 0.5, 1], (size, *outputs))
    process = GaussianProcess(Gaussian(1), known, np.ones(labels), 0.1)

    def by_emoc(count):
        indices, changes = emoc.pick(process, vectors, count, 0.1)
        return list(zip(indices, changes / (1 + changes), strict=True))

    pool = Pool(vectors, known, lambda: probabilities, by_emoc)
    picks = pick(strategy, pool, count, np.random.default_rng(1))
    assert len({index for index, _ in picks}) == len(picks) == min(size, count)
    assert all(0 <= index < size and 0 <= value <= 1 for index, value in picks)
    assert picks == pick(strategy, pool, count, np.random.default_rng(1))


def test_random_favors_no_frame():
    vectors = np.arange(10.0)[:, None] ** 3
    counts = np.bincount(
        [i for seed in range(1000) for i in picked("random", vectors, 2, seed=seed)]
    )
    assert np.abs(counts - 200).max() < 45


def test_entropy_takes_the_highest_mean_entropy():
    p = np.random.default_rng(0).random((50, 6))
    best = np.argsort(-entropy([p, 1 - p]).mean(axis=1))[:5]
    assert picked("entropy", np.zeros((50, 2)), 5, probabilities=p) == list(best)


def test_typiclust_takes_the_densest_frame_of_the_largest_clusters_without_a_label():
    rng = np.random.default_rng(0)
    sizes, centres = [20, 15, 10], 1000 * np.eye(3)
    groups = [centre + rng.normal(size=(n, 3)) for n, centre in zip(sizes, centres, strict=True)]
    densest = [cdist(group, group).sum(axis=1).argmin() for group in groups]
    picks = picked("typiclust", np.concatenate(groups), 2, known=centres[:1])
    assert picks == [20 + densest[1], 35 + densest[2]]


def test_badge_draws_by_squared_distance_between_gradients():
    rng = np.random.default_rng(0)
    vectors, p = rng.normal(size=(6, 4)), rng.random((6, 3))
    gradients = np.einsum("ic,id->icd", p - p.round(), vectors).reshape(6, -1)
    first = np.linalg.norm(gradients, axis=1).argmax()
    squares = ((gradients - gradients[first]) ** 2).sum(axis=1)
    draws = np.array([picked("badge", vectors, 2, probabilities=p, seed=s) for s in range(2000)])
    assert (draws[:, 0] == first).all()
    shares = np.bincount(draws[:, 1], minlength=6) / 2000
    assert shares == pytest.approx(squares / squares.sum(), abs=0.03)
