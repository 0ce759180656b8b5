"""People and vehicles on a card. As on a station, most bursts cost the detector one frame."""

import json
import logging
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from wildsift.core.boxes import Box
from wildsift.core.bursts import seconds
from wildsift.core.errors import UnreadableError
from wildsift.core.people import (
    NEAREST,
    VISIT_GAP_S,
    Checked,
    Scene,
    Span,
    adjoins,
    detected_in,
    has_trace,
    shows_something,
)
from wildsift.core.terms import Detected, Light
from wildsift.core.words import plural
from wildsift.learning.empties.verdict import Case, settle
from wildsift.media.detector import Detections, DetectorError
from wildsift.media.picture.detector import PersonDetector
from wildsift.offline.pictures import Frame, original_of
from wildsift.offline.runner import Content, Runner, cache_key
from wildsift.system.folders import readable
from wildsift.system.progress import progress_bar

log = logging.getLogger(__name__)

_MAX_WORKERS = 4  # Each takes 100 MB.

Burst = Sequence[tuple[Frame, Case]]


class People(NamedTuple):
    detected: dict[int, Detected]  # By burst.
    foreground: dict[Path, list[Box]]
    summary: list[str]
    failure: str | None = None  # Why nobody was looked for.


def find_people(bursts: Sequence[Burst], model: Path | None) -> People:
    """`bursts` are in time order within each camera."""
    frames = [frame for burst in bursts for frame, _ in burst]
    candidates = list(filter(None, map(_candidates, bursts)))
    try:
        with Runner(partial(PersonDetector, model), _MAX_WORKERS) as runner:
            found = _detect(runner, [burst[0] for burst in candidates], "Looking for people")
            scenes = _Scenes(frames, found)
            rest = [burst[1:] for burst in candidates if scenes.in_doubt(burst[0])]
            found |= _detect(runner, list(chain(*rest)), "Looking at their bursts")
    except DetectorError as error:
        failure = f"People were not looked for, and may pass as animals. {error}"
        return People({}, {}, [failure], failure)
    scenes = _Scenes(frames, found)
    foreground = {frame.path: scenes.foreground(frame) for frame in frames}
    detected = _spread(bursts, foreground)
    counts = Counter(detected.values())
    summary = [
        f"Bursts that may show a {what}: {count:,}" for what, count in sorted(counts.items())
    ]
    if disputed := _disputed(bursts, foreground):
        summary.append(
            f"Labelled otherwise, but may show a person too: {plural(len(disputed), 'file')},"
            f" such as {readable(str(disputed[0]))}"
        )
    return People(detected, foreground, summary)


def _disputed(bursts: Sequence[Burst], foreground: Mapping[Path, list[Box]]) -> list[Path]:
    return [
        frame.path
        for frame, case in chain(*bursts)
        if case.label in ("animal", "vehicle")
        and any(box.category == "person" for box in foreground[frame.path])
    ]


def _candidates(burst: Burst) -> list[Frame]:
    """A kept burst's frames, the likeliest first. A dog's label says nothing of its owner."""
    if all(verdict == "empty" for verdict, _ in settle([case for _, case in burst])):
        return []
    if not shows_something(
        (one.assessment and one.assessment.p_animal, one.label) for _, one in burst
    ):
        return []
    odds = {
        at: case.assessment.p_animal
        for at, (_, case) in enumerate(burst)
        if case.assessment and case.label not in ("empty", "person")
    }
    return [burst[at][0] for at in sorted(odds, key=lambda at: -odds[at])]


def _detect(
    runner: Runner[PersonDetector], frames: Sequence[Frame], title: str
) -> dict[Path, Detections]:
    def key(frame: Frame) -> bytes:
        return cache_key(f"{runner.embedder.id} {frame.content.id}", ())

    def detect(frame: Frame) -> Detections | None:
        try:
            return runner.own_embedder().detect(original_of(frame))
        except (OSError, UnreadableError) as error:
            log.warning("%s was not checked for people: %s", frame.path, error)
            return None

    found = {}
    for frame in frames:
        if cached := runner.cache.get(key(frame)):
            found[frame.path] = [[Box(*box) for box in one] for one in json.loads(cached[0].state)]
    if new := [frame for frame in frames if frame.path not in found]:
        runner.embedder.prepare()
        with progress_bar(title, len(new)) as advance:
            for frame, detections in zip(new, runner.map(detect, new), strict=True):
                if detections is not None:
                    found[frame.path] = detections
                    content = Content({}, json.dumps(detections).encode(), frame.content.id)
                    runner.cache.put(key(frame), [content])
                advance(1)
    return found


class _Scenes:
    """Each camera's checked pictures in each light, by time."""

    def __init__(self, frames: Iterable[Frame], found: Mapping[Path, Detections]) -> None:
        self._found = found
        self._checked: dict[tuple[str, Light | None], list[Checked]] = defaultdict(list)
        for frame in frames:
            self._checked[frame.camera, frame.content.light] += [
                Checked(frame.burst, seconds(frame.taken), boxes)
                for boxes in found.get(frame.path, [])
            ]

    def in_doubt(self, frame: Frame) -> bool:
        return has_trace(boxes := self._boxes(frame)) and self._scene(frame).in_doubt(boxes)

    def foreground(self, frame: Frame) -> list[Box]:
        return (
            self._scene(frame).foreground(boxes) if has_trace(boxes := self._boxes(frame)) else []
        )

    def _boxes(self, frame: Frame) -> list[Box]:
        return list(chain(*self._found.get(frame.path, [])))

    def _scene(self, frame: Frame) -> Scene:
        checked, time = self._checked[frame.camera, frame.content.light], seconds(frame.taken)
        before, now, after = (
            bisect(checked, time + gap, key=lambda one: one.seconds)
            for gap in (-VISIT_GAP_S, 0, VISIT_GAP_S)
        )
        starts = before - NEAREST, now - NEAREST, now, after
        near = {at for start in starts for at in range(max(start, 0), start + NEAREST)}
        others = (checked[at] for at in near if at < len(checked))
        return Scene(time, (one for one in others if one.burst != frame.burst))


def _spread(bursts: Sequence[Burst], foreground: Mapping[Path, list[Box]]) -> dict[int, Detected]:
    """A vehicle counts for its burst, and a person also for those that adjoin it."""
    detected: dict[int, Detected] = {}
    timed: dict[str, list[tuple[Span, int]]] = defaultdict(list)
    for burst in bursts:
        first, last = burst[0][0], burst[-1][0]
        seen = [(foreground[frame.path], case.label) for frame, case in burst]
        # Whoever gave these labels had not seen the finding, so none corrects a person.
        person = detected_in((boxes, None) for boxes, _ in seen) == "person"
        if what := "person" if person else detected_in(seen):
            detected[first.burst] = what
        if first.time_source != "file":
            timed[first.camera].append(((seconds(first.taken), seconds(last.taken)), first.burst))
    for spans in timed.values():
        people = sorted({span for span, number in spans if detected.get(number) == "person"})
        for span, number in spans:
            at = bisect(people, span)
            if any(adjoins(span, other) for other in people[max(at - 1, 0) : at + 1]):
                detected[number] = "person"
    return detected
