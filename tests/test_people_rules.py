"""What counts as a person, and what as scenery."""

from hypothesis import given, settings
from hypothesis import strategies as st

from wildsift.core.boxes import Box
from wildsift.core.people import Checked, Scene, adjoins, detected_in

HOUR = 3600.0
FIGURE = Box(0.4, 0.3, 0.1, 0.4, "person", 0.95)


def scene(*visits, apart=HOUR):
    """Each visit is a list of pictures, and each picture a list of boxes."""
    checked = (
        Checked(number, -number * apart, boxes)
        for number, visit in enumerate(visits, 1)
        for boxes in visit
    )
    return Scene(0, checked)


def test_scenery_may_be_faint_or_overlooked_now_and_then():
    faint = FIGURE._replace(x=0.41, confidence=0.1)
    assert not scene(*[[[faint]]] * 5, [[]]).foreground([FIGURE])


def test_someone_who_stands_still_for_an_hour_is_no_scenery():
    assert scene(*[[[FIGURE]]] * 60, apart=60).foreground([FIGURE])


def test_nor_are_hikers_who_all_pass_one_spot():
    passing = [[FIGURE], [FIGURE._replace(x=0.6)], [FIGURE._replace(x=0.8)]]
    assert scene(*[passing] * 12).foreground([FIGURE])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), max_size=12))
def test_only_what_most_of_several_visits_show_is_scenery(there):
    found = scene(*([[FIGURE] * seen] for seen in there)).foreground([FIGURE])
    assert bool(found) == (len(there) < 4 or 3 * sum(there) < 2 * len(there))


def test_a_dogs_label_does_not_make_its_owner_an_animal():
    assert detected_in([([], "animal"), ([FIGURE], None)]) == "person"
    assert detected_in([([FIGURE], "animal"), ([FIGURE], None)]) is None


def test_a_stuck_clock_makes_nothing_adjoin():
    assert not adjoins((5, 5), (5, 5))
    assert adjoins((0, 4), (184, 190)) and adjoins((184, 190), (0, 4))
    assert not adjoins((0, 4), (185, 190))
