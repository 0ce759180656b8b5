"""Which of a detector's boxes are people and vehicles, and how far a person's presence reaches.

docs/privacy.md gives the reasons and the measurements.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from typing import NamedTuple, get_args

from wildsift.core.boxes import Box
from wildsift.core.terms import Detected, Label

FAINT = 0.05  # Less is not kept.
TRACE = 0.3  # In one frame, this much of a person has the whole burst checked.
SURE = {"person": 0.75, "vehicle": 0.9}
_NOTHING_NEW = 0.05  # As a frame's `p_animal`, which a person raises as an animal does.
_MAX_FOREGROUND = 12  # Of one frame. They travel in its record.

# Someone who services a camera is often just a sleeve, or a hand over the lens.
ADJOINING_S = 180.0

VISIT_GAP_S = 1800.0
NEAREST = 100  # Checked pictures on each side of a burst, and of its visit, that make its scene.
_VISITS = 12  # So many of the nearest tell what is always there.
_FEWEST_VISITS = 4
_ALWAYS = 2 / 3  # The detector overlooks a stump in some lights.
_SAME_PLACE = {"person": 0.6, "vehicle": 0.4}  # A row of parked cars is boxed in many ways.

SHOWS = "may show a {}"  # Why such a frame is kept.

Span = tuple[float, float]  # The capture times of a burst's first and last frame, in seconds.


class Checked(NamedTuple):
    """One picture of a camera, with all that the detector saw in it."""

    burst: int
    seconds: float
    boxes: Sequence[Box]


class Scene:
    """What stays in a camera's view, going by its other bursts in the same light."""

    def __init__(self, seconds: float, others: Iterable[Checked]) -> None:
        ordered = sorted(others, key=lambda one: (one.burst, one.seconds))
        bursts = [list(members) for _, members in groupby(ordered, lambda one: one.burst)]
        bursts.sort(key=lambda burst: abs(burst[0].seconds - seconds))
        earlier = [burst for burst in bursts if burst[0].seconds < seconds]
        self._before = [one for burst in (earlier or bursts)[:2] for one in burst]
        # One burst stands for each visit, or someone who lingers would become scenery.
        self._visits: list[list[Checked]] = []
        times = [seconds]
        for burst in bursts:
            apart = all(abs(burst[0].seconds - time) >= VISIT_GAP_S for time in times)
            if apart and len(self._visits) < _VISITS:
                self._visits.append(burst)
                times.append(burst[0].seconds)

    def foreground(self, boxes: Iterable[Box]) -> list[Box]:
        """The people and the new vehicles among one picture's boxes."""
        sure = (box for box in boxes if box.confidence >= SURE[box.category])
        people_first = sorted(sure, key=lambda box: (box.category, -box.confidence))
        return list(islice(filter(self._is_new, people_first), _MAX_FOREGROUND))

    def in_doubt(self, boxes: Sequence[Box]) -> bool:
        """Whether one picture gives reason to check the rest of its burst."""
        traces = (box for box in boxes if box.category == "person" and box.confidence >= TRACE)
        return any(map(self._is_new, traces)) or bool(self.foreground(boxes))

    def _is_new(self, box: Box) -> bool:
        if box.category == "vehicle":  # With nothing to compare, it counts as parked.
            return bool(self._before) and not any(_is_in(box, one.boxes) for one in self._before)
        # Hikers on a path pass the same spot, but only scenery is there all through a visit.
        there = sum(
            sum(_is_in(box, one.boxes) for one in visit) >= _ALWAYS * len(visit)
            for visit in self._visits
        )
        return len(self._visits) < _FEWEST_VISITS or there < _ALWAYS * len(self._visits)


def detected_in(frames: Iterable[tuple[Sequence[Box], Label | None]]) -> Detected | None:
    """What a burst shows, by each frame's foreground and label. Another label corrects them."""
    seen, corrected = set[str](), set[str]()
    for foreground, label in frames:
        categories = {box.category for box in foreground}
        seen |= categories
        if label in ("empty", "animal", "vehicle"):
            corrected |= categories - {label}
        if label == "animal":
            corrected.add("vehicle")
    return next((one for one in get_args(Detected) if one in seen - corrected), None)


def shows_something(frames: Iterable[tuple[float | None, Label | None]]) -> bool:
    """By each frame's `p_animal` and label: whether a burst is worth the detector's time."""
    return any(
        p is None or p >= _NOTHING_NEW or label not in (None, "empty") for p, label in frames
    )


def adjoins(one: Span, other: Span) -> bool:
    """Of two bursts of a camera. A stuck clock gives all the same time, which tells nothing."""
    return 0 < max(one[0] - other[1], other[0] - one[1]) <= ADJOINING_S


def bears_on(boxes: Sequence[Box], foreground: Iterable[Box]) -> bool:
    """Whether these boxes of one burst could show the foreground of another to be scenery."""
    return any(_is_in(box, boxes) for box in foreground)


def has_trace(boxes: Iterable[Box]) -> bool:
    """False if no scene could make anything of these boxes, which spares looking it up."""
    return any(box.confidence >= TRACE for box in boxes)


def _is_in(box: Box, boxes: Iterable[Box]) -> bool:
    alike = (other for other in boxes if other.category == box.category)
    return any(box.overlap(other) >= _SAME_PLACE[box.category] for other in alike)
