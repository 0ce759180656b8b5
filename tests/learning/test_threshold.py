import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wildsift.learning.empties.threshold import earn_threshold, suspicious_odds

EMPTIES = np.linspace(-1.2, -0.8, 11)


def earn(animals, empties=EMPTIES, bursts=None, missed=()):
    scores = np.r_[animals, empties]
    targets = np.r_[np.ones(len(animals)), -np.ones(len(empties))]
    numbers = np.arange(len(scores))
    return earn_threshold(
        scores, targets, numbers if bursts is None else bursts, np.isin(numbers, missed)
    )


def test_frames_of_one_burst_earn_nothing():
    assert earn(np.ones(30), bursts=np.r_[np.arange(30) % 2, 100 + np.arange(11)]).score == -np.inf
    assert earn(np.ones(30), bursts=np.r_[np.arange(30), 100 + np.arange(11) % 4]).score == -np.inf


def test_fewer_labels_are_stricter():
    scores = [earn(np.ones(count)).score for count in (2, 3, 5, 20, 100)]
    assert np.all(np.diff(scores) > 0)


def test_one_wrong_animal_label_is_named_and_with_plenty_of_labels_excused():
    few = earn(np.r_[np.ones(10), -1.15])
    assert (few.score, few.blocker, few.doubted) == (-1.15, 10, [10])
    plenty = earn(np.r_[np.ones(60), -1.15])
    assert (plenty.blocker, plenty.doubted) == (None, [60])
    assert plenty.score > EMPTIES.max()


def test_a_wrong_empty_label_is_doubted_too():
    assert earn(np.ones(10), np.r_[EMPTIES, 1.1]).doubted == [21]


def test_a_model_that_tells_nothing_apart_doubts_few_labels():
    assert len(earn(np.linspace(-1, 1, 20), np.linspace(-1, 1, 20)).doubted) == 3


def test_an_audited_miss_is_never_excused():
    animals = np.r_[np.ones(60), -0.9]
    assert earn(animals, missed=[60]).score < -0.9 < earn(animals).score


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.floats(-3, 3), min_size=5, max_size=30)] * 2)
def test_it_lies_under_every_animal_of_a_few_and_under_any_resting_one(animals, empties):
    assert earn(animals, empties).score <= min(*animals, -0.01) + 1e-12


def test_where_empty_frames_look_suspicious_it_takes_more_to_stay():
    calm, bushy, animals = np.array([-7.0]), np.array([0.5, 1.0, 9.0]), np.array([6.0])
    assert suspicious_odds(calm, animals) == suspicious_odds(np.array([]), animals) == -2
    assert suspicious_odds(bushy, animals) == 2.5
    assert suspicious_odds(bushy, calm) == -2
