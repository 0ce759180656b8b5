import numpy as np
import pytest
from scipy.stats import binomtest

from wildsift.core.names import near_miss
from wildsift.learning.species.checks import precision
from wildsift.learning.species.visits import DEPTH, MAX_EXAMPLES, VisitModel, pack, unpack


def herd(rng, kinds):
    """Visits of one kind have a cosine near 0.85, and of two kinds near 0.3, as real ones do."""
    centres = np.random.default_rng(100).normal(size=(10, DEPTH))
    looks = 0.55 * centres[-1] + 0.75 * centres[kinds] + rng.normal(0, 0.39, (len(kinds), DEPTH))
    return unpack([pack(look[None]) for look in looks])


@pytest.mark.parametrize("seed", range(5))
def test_an_unseen_species_is_unknown_and_is_asked_about_first(seed):
    rng = np.random.default_rng(seed)
    model = VisitModel(herd(rng, [0, 1] * 3), ["elk", "fox"] * 3)
    pool = herd(rng, [0, 1] * 100 + [2])
    assert [list(found) for found in model.name(pool)] == [["elk"], ["fox"]] * 100 + [[]]
    assert model.pick(pool, 5, pool[:0], "emoc", rng)[0][0] == 200
    assert 200 not in dict(model.pick(pool[:-1], 5, pool[-1:], "emoc", rng))


def test_questions_end_once_answers_change_little():
    rng = np.random.default_rng(0)
    pool = herd(rng, kinds := np.arange(300) % 3)
    answered = []
    while picks := VisitModel(pool[answered], list(map(str, kinds[answered]))).pick(
        pool[rest := np.setdiff1d(range(300), answered)], 5, pool[:0], "emoc", rng
    ):
        answered += [rest[index] for index, _ in picks]
    assert set(kinds[answered]) == {0, 1, 2}
    assert len(answered) < 60


def test_species_that_look_alike_get_no_sure_name():
    rng = np.random.default_rng(0)
    model = VisitModel(herd(rng, [0] * 60), ["roe deer", "red deer"] * 30)
    assert np.mean([p for _, p in model.guess(herd(rng, [0] * 100))]) < 0.65


def test_a_rare_species_outlasts_any_number_of_common_ones():
    rng = np.random.default_rng(0)
    model = VisitModel(herd(rng, [1] + [0] * MAX_EXAMPLES), ["lynx"] + ["cow"] * MAX_EXAMPLES)
    assert list(model.name(herd(rng, [1]))[0]) == ["lynx"]


@pytest.mark.parametrize(("right", "answered"), [(0, 1), (1, 1), (7, 9), (50, 50)])
def test_the_interval_of_a_precision_is_the_exact_one(right, answered):
    exact = binomtest(right, answered).proportion_ci()
    assert precision(right, answered) == pytest.approx((right / answered, *exact))


def test_a_near_miss_is_a_slip_of_the_fingers():
    names = ["bobcat", "Lynx rufus", "mouse 1", "coyote"]
    typed = ["bobact", "lynx ruffus", "mouse 2", "cat"]
    assert [near_miss(name, names) for name in typed] == ["bobcat", "Lynx rufus", None, None]
