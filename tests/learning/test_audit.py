import numpy as np
import pytest
from scipy.stats import binomtest

from wildsift.learning.audit import Audit, Census, animal_bursts_missed, draw, share_with_animal

# The list's length at each draw.
SCHEDULES = {
    "steady": np.arange(1, 31) * 20,
    "backlog": 500 + np.arange(1, 21) * 5,
    "daily, then weekly": np.r_[np.arange(1, 21) * 5, np.repeat([200, 400, 600], 4)],
}


def audit(truth, populations, rng):
    places = [draw(populations[:turn], size, rng)[0] for turn, size in enumerate(populations)]
    return [
        Audit(size, bool(truth[place])) for size, place in zip(populations, places, strict=True)
    ]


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


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("early", "late"), [(0.05, 0.05), (0.5, 0.0), (0.0, 0.4)])
def test_the_interval_covers_the_share_although_it_drifts(schedule, early, late):
    rng, populations = np.random.default_rng(1), SCHEDULES[schedule].tolist()
    truth = rng.random(600) < np.where(np.arange(600) < 150, early, late)
    shares = [share_with_animal(audit(truth, populations, rng)) for _ in range(100)]
    assert np.mean([share.low <= truth.mean() <= share.high for share in shares]) >= 0.95
    assert np.mean([share.estimate for share in shares]) == pytest.approx(truth.mean(), abs=0.03)
    assert np.mean([share.high - share.low for share in shares]) < 0.6


@pytest.mark.parametrize(("length", "visible"), [(1, 1), (5, 1), (5, 5)])
def test_the_interval_covers_missed_bursts_however_briefly_animals_show(length, visible):
    rng = np.random.default_rng(2)
    animal = rng.random(600) < 0.5
    discarded = rng.random(600) < np.where(animal, 0.1, 0.8)
    frames = animal[:, None] & (np.arange(length) < np.where(discarded, visible, length)[:, None])
    discards = frames[discarded].ravel()
    census = Census(600, 20, len(discards), discarded.sum(), length)
    truth = (animal & discarded).sum() / animal.sum()
    covered = []
    for _ in range(60):
        one_each = frames[np.arange(600), rng.integers(length, size=600)]
        share = animal_bursts_missed(
            audit(discards, [len(discards)] * 60, rng), audit(one_each, [600] * 30, rng), census
        )
        covered.append(share.low <= truth <= share.high)
        assert share.low <= share.estimate <= share.high
    assert np.mean(covered) >= 0.95
