import numpy as np
import pytest
from scipy.stats import binomtest

from testkit.audits import MISSES, SCHEDULES, SHAPES, audit, season
from wildsift.learning.audit import Audit, Census, animal_bursts_missed, draw, share_with_animal


@pytest.mark.parametrize("hits", [0, 1, 7, 30])
def test_equal_weights_give_the_clopper_pearson_interval(hits):
    share = share_with_animal([Audit(100, turn < hits) for turn in range(30)])
    assert share == pytest.approx((hits / 30, *binomtest(hits, 30).proportion_ci()))


def test_a_draw_has_the_chance_that_it_states():
    rng = np.random.default_rng(0)
    draws = [draw([10, 10], 12, rng) for _ in range(4000)]
    for place, chance in set(draws):
        assert draws.count((place, chance)) / len(draws) == pytest.approx(chance, abs=0.02)
    assert sum(dict(draws).values()) == pytest.approx(1)


def test_unsure_answers_widen_both_ends():
    sure = [Audit(100, turn < 5) for turn in range(20)]
    share = share_with_animal([*sure, Audit(100, None)])
    assert share.estimate == pytest.approx(0.25)
    assert share.low == share_with_animal([*sure, Audit(100, False)]).low
    assert share.high == share_with_animal([*sure, Audit(100, True)]).high


def test_without_audits_nothing_is_claimed():
    assert share_with_animal([]) == (None, 0, 1)
    assert animal_bursts_missed([], [], Census(100, 10, 250, 50, 5)) == (None, 0, 1)


def test_a_list_that_shrinks_a_little_is_still_drawn_from():
    assert draw([10, 12], 11, np.random.default_rng(0))[0] < 11
    assert share_with_animal([Audit(12, True), Audit(11, False)]).estimate == 0.5


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("early", "late"), [(0.5, 0.0), (0.0, 0.4)])
def test_the_estimate_is_unbiased_although_the_share_drifts(schedule, early, late):
    rng = np.random.default_rng(1)
    truth = rng.random(600) < np.where(np.arange(600) < 150, early, late)
    shares = [share_with_animal(audit(truth, SCHEDULES[schedule], rng)) for _ in range(100)]
    assert np.mean([share.estimate for share in shares]) == pytest.approx(truth.mean(), abs=0.03)
    assert np.mean([share.high - share.low for share in shares]) < 0.6


@pytest.mark.parametrize(("schedule", "shape"), list(zip(SCHEDULES, SHAPES, strict=True)))
def test_both_intervals_cover_the_truth(schedule, shape):
    rng = np.random.default_rng(2)
    covered = [season(SCHEDULES[schedule], miss, shape, rng) for miss in MISSES * 40]
    assert np.mean(covered, axis=0).min() >= 0.95
