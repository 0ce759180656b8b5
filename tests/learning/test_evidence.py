import numpy as np
import pytest

from wildsift.learning.empties.evidence import Evidence, find_slips


def slips(wrong, right, odds=6.0, still_odds=4.0, frames=1):
    targets = np.repeat(np.r_[-np.ones(wrong), np.ones(right)], frames)
    evidence = Evidence(np.full(len(targets), odds), np.full(len(targets), still_odds))
    return find_slips(evidence, targets, np.arange(len(targets)) // frames)


@pytest.mark.parametrize(
    ("wrong", "right", "too_many"),
    [(0, 0, False), (2, 0, False), (3, 10, True), (6, 200, False), (14, 200, True)],
)
def test_a_careful_person_may_slip_now_and_then(wrong, right, too_many):
    assert slips(wrong, right) == (list(range(wrong)), too_many)


def test_a_burst_is_one_slip():
    assert slips(2, 0, frames=5) == ([0, 5], False)


def test_calling_mere_motion_empty_is_no_slip():
    assert slips(50, 0, still_odds=0.0) == ([], False)


def test_a_burst_with_a_keep_label_has_no_slip():
    evidence = Evidence(np.full(2, 6.0), np.full(2, 4.0))
    assert find_slips(evidence, np.array([1, -1]), np.zeros(2, int)).labels == []


def test_a_resting_animal_is_not_plainly_empty():
    evidence = Evidence(np.array([-4.0, -4.0, -1.0]), np.array([-1.0, 1.0, -1.0]))
    assert evidence.plainly_empty.tolist() == [True, False, False]


def test_nothing_is_plain_to_the_papers_method():
    evidence = Evidence.of("paper", np.array([[-9.0, -9.0], [9.0, 9.0]]))
    assert not (evidence.plainly_empty | evidence.plainly_an_animal).any()
