"""Which frames the detectors look at, and what follows from a person or a vehicle in one."""

import time
from collections.abc import Callable, Sequence
from itertools import chain

from wildsift.core.bursts import MAX_SPAN_S
from wildsift.core.clips import parse_clip
from wildsift.core.people import (
    ADJOINING_S,
    Scene,
    Span,
    adjoins,
    bears_on,
    detected_in,
    has_trace,
    shows_something,
)
from wildsift.core.terms import Detected, Light
from wildsift.station.db import frames, people, previews, questions, visits
from wildsift.station.db.frames import Frame, foreground_of
from wildsift.station.db.records import LabelledFrame
from wildsift.station.db.store import Store
from wildsift.station.scoring.checks import Checks

_ADJOINING_FRAMES = 10  # On each side of a burst, so many are checked before a picture leaves.


class Screening:
    """Marks frames as `detected`, which a label can correct, and `withheld`, which none can."""

    def __init__(
        self,
        store: Store,
        checks: Checks,
        on_change: Callable[[str, Light | None], None],
    ) -> None:
        self._store, self._on_change = store, on_change
        self.checks = checks
        self.withholds = withholds = checks.withholds
        if store.recall("withhold_people") != withholds:
            store.remember("withhold_people", withholds)
            if withholds:
                people.recall_unchecked_media(store)
            for burst in people.with_foreground(store):
                self._review(burst)

    def examine(self, frame: Frame) -> bool:
        """Check a frame and all whose person would withhold it. False if that cannot be done."""
        store = self._store
        if frame.start_s is not None:
            near: list[Frame] = [*people.touching(store, frame)]
        else:
            near = frames.of_burst(store, frame.burst)
            if span := _span(near):
                near += people.adjoining_frames(store, frame.camera, span, _ADJOINING_FRAMES)
        if not self._check(frames.numbered(store, frame.n)):
            return False
        others = [other for other in near if other.n != frame.n and not other.checked]
        self._review(frame.burst)
        for other in others:
            if frames.numbered(store, frame.n).detected == "person":
                break
            self._check(other)
        return not (others and self.checks.is_down(frame.medium))

    def screen(self, seconds: float) -> bool:
        """For about so long, look at bursts that have new verdicts. False if none was waiting."""
        deadline, busy = time.monotonic() + seconds, False
        while time.monotonic() < deadline and (burst := people.next_unscreened(self._store)):
            frame = self._next_to_check(burst)
            if not (frame and self._check(frame)):
                if frame and self.checks.is_down(frame.medium):
                    break
                self._review(burst)
                people.set_screened(self._store, burst)
            busy = True
        return busy

    def _check(self, frame: Frame) -> bool:
        """False if it cannot be done."""
        if (found := self.checks.check(frame)) is None:
            return False
        if not frame.checked:
            if frame.n in visits.example_frames(self._store, frame.burst):
                visits.report(self._store, frame.burst)  # Its vector may have waited for this.
            if has_trace(boxes := list(chain(*found))):
                self._review(frame.burst)
            # A person in another visit may now prove to be scenery, and the next vehicle to be new.
            others = people.scene_of(self._store, frame)
            later = [(one.seconds, one.burst) for one in others if one.seconds > frame.seconds]
            bursts = {one.burst for one in others if bears_on(boxes, foreground_of(one))}
            people.screen_again(self._store, bursts | {burst for _, burst in sorted(later)[:1]})
        return True

    def _next_to_check(self, number: int) -> Frame | None:
        """An example's frames; a kept burst's likeliest, and the rest if that leaves doubt."""
        burst = people.pictures_of(self._store, number)
        leaving = visits.example_frames(self._store, number) if self.withholds else []
        if due := [frame for frame in burst if frame.n in leaving and not frame.checked]:
            return due[0]
        scored = [frame for frame in burst if frame.p_animal is not None and not frame.label]
        unchecked = [one for one in scored if not one.checked and one.place == "folder"]
        if not unchecked or all(frame.verdict == "empty" for frame in burst):
            return None
        if not shows_something((frame.p_animal, frame.label) for frame in burst):
            return None
        checked = [frame for frame in burst if frame.checked]
        if not checked or any(map(self._leaves_doubt, checked)):
            return max(unchecked, key=lambda frame: frame.p_animal or 0)
        return None

    def _leaves_doubt(self, frame: Frame) -> bool:
        boxes = list(chain(*people.detections(frame)))
        return has_trace(boxes) and self._scene(frame).in_doubt(boxes)

    def _scene(self, frame: Frame) -> Scene:
        return Scene(frame.seconds, people.as_checked(people.scene_of(self._store, frame)))

    def _review(self, burst: int) -> None:
        """Draw the conclusions from a burst's checks and labels."""
        store = self._store
        if not (members := people.pictures_of(store, burst)):
            self._review_recording(burst)
            return
        scenes: dict[Light | None, Scene] = {}
        for frame in members:
            if has_trace(boxes := list(chain(*people.detections(frame)))):
                if frame.light not in scenes:
                    scenes[frame.light] = self._scene(frame)
                people.save_foreground(store, frame, scenes[frame.light].foreground(boxes))
        had_effect = any(frame.detected or frame.withheld for frame in members)
        self._mark_burst(burst)
        if (had_effect or scenes) and (span := _span(members)):
            adjoining = people.adjoining_frames(store, members[0].camera, span)
            for other in {frame.burst for frame in adjoining}:
                self._mark_burst(other)

    def _mark_burst(self, burst: int) -> None:
        store = self._store
        sources = [members := people.pictures_of(store, burst)]
        if span := _span(members):
            reach = ADJOINING_S + MAX_SPAN_S
            near = people.foreground_between(
                store, members[0].camera, span[0] - reach, span[1] + reach
            )
            others = (people.pictures_of(store, other) for other in near)
            sources += [one for one in others if adjoins(span, _span(one) or span)]
        self._mark(members, sources)

    def _review_recording(self, recording: int) -> None:
        store = self._store
        for spoken in people.with_speech(store, recording):
            people.save_foreground(store, spoken, people.detections(spoken)[0])
            for segment in people.touching(store, spoken):
                self._mark([segment], [[one] for one in people.touching(store, segment)])

    def _mark(self, members: Sequence[Frame], sources: Sequence[Sequence[LabelledFrame]]) -> None:
        """The first of `sources` is the members' own burst, and the others adjoin it."""
        foreground = [[(foreground_of(one), one.label) for one in burst] for burst in sources]
        found = list(map(detected_in, foreground))
        detected: Detected | None = "person" if "person" in found else found[0]
        uncorrected = detected_in((boxes, None) for boxes, _ in chain(*foreground))
        withheld = self.withholds and uncorrected == "person"
        for frame in members:
            if (frame.detected, frame.withheld) != (detected, withheld):
                people.mark(self._store, frame.n, detected, withheld)
                self._store.unsettle(frame.burst)
                self._on_change(frame.camera, frame.light)
                if withheld:
                    self._take_back(frame)

    def _take_back(self, frame: Frame) -> None:
        store = self._store
        store.outbox.remove(store.station, questions.close(store, frame.n))
        previews.withdraw(store, frame)


def _span(burst: Sequence[Frame]) -> Span | None:
    """None without true capture times."""
    timed = [frame for frame in burst if frame.time_source != "file"]
    times = [frame.seconds for frame in timed]
    times += [frame.seconds + clip.seconds for frame in timed if (clip := parse_clip(frame.clip))]
    return (min(times), max(times)) if times else None
