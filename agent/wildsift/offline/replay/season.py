"""Labelled pictures, run in time order through a real station on a simulated clock.

The station works on a scratch copy, and a simulated person answers it from the labels.
"""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildsift.core.terms import DAY, Label
from wildsift.media.picture.embedder import PictureEmbedder
from wildsift.mqtt.messages import Ack, Answer, Controls, Question
from wildsift.offline.replay.outcome import Outcome, read_outcome
from wildsift.station.db.replay import mail, skip_syncing
from wildsift.station.db.store import Store
from wildsift.station.quarantine.moves import content_id
from wildsift.station.settings import StationSettings
from wildsift.station.station import Station

_LONGEST_GAP_S = 30 * DAY  # A longer one is a clock being set, or a pause between seasons.
_TICK_S = DAY / 4


class Arrival(NamedTuple):
    """One burst, as its camera delivers it."""

    seconds: float
    camera: str
    files: Sequence[tuple[Path, Label]]


class Habits(NamedTuple):
    """Of the simulated person, who turns questions off after so many answers."""

    answers: int = 156
    delay_days: float = 1.0
    wrong: float = 0.0  # The chance of "empty" for an animal and of "animal" for none.


def replay(
    arrivals: Sequence[Arrival],
    settings: StationSettings,
    embedder: PictureEmbedder,
    habits: Habits,
    seed: int,
    advance: Callable[[int], None] = lambda frames: None,
) -> Outcome:
    """The station keeps its `settings` for learning and asking, and deletes nothing."""
    with tempfile.TemporaryDirectory(prefix="wildsift-replay-") as scratch:
        season = _Season(Path(scratch).resolve(), settings, embedder, habits, seed)
        with closing(season.store):
            before = arrivals[0].seconds
            for arrival in arrivals:
                season.wait(min(arrival.seconds - before, _LONGEST_GAP_S))
                season.deliver(arrival)
                before = arrival.seconds
                advance(len(arrival.files))
            season.finish()
            return read_outcome(season.store, season.truth, season.person.given, season.sent_bytes)


class _Person:
    """Answers from the true labels, late and sometimes wrongly."""

    def __init__(self, truth: Mapping[str, Label], habits: Habits, seed: int) -> None:
        self._truth, self._habits = truth, habits
        self._rng = np.random.default_rng([seed, 1])
        self.pending: deque[tuple[float, str]] = deque()  # When each frame will be answered.
        self.given = 0

    @property
    def is_done(self) -> bool:
        return self.given + len(self.pending) >= self._habits.answers

    def take(self, question: Question, now: float) -> None:
        if not self.is_done:
            self.pending.append((now + self._habits.delay_days * DAY, question.frame))

    def answers(self, now: float) -> list[Answer]:
        answers = []
        while self.pending and self.pending[0][0] <= now:
            frame = self.pending.popleft()[1]
            label = self._truth[frame]
            if self._rng.random() < self._habits.wrong:
                label = "animal" if label == "empty" else "empty"
            self.given += 1
            answers.append(Answer(frame=frame, label=label, revision=self.given))
        return answers


class _Season:
    """A station in a scratch folder, with its clock and its person."""

    def __init__(
        self,
        scratch: Path,
        settings: StationSettings,
        embedder: PictureEmbedder,
        habits: Habits,
        seed: int,
    ) -> None:
        self._now = 0.0
        self.truth: dict[str, Label] = {}
        self.person = _Person(self.truth, habits, seed)
        self.sent_bytes = 0
        (scratch / "cameras").mkdir()
        harmless = {"delete": False, "dry_run": False, "quarantine": None}
        settings = settings.model_copy(
            update={
                "state": scratch / "state",
                "cameras": [scratch / "cameras"],
                "camera_per_subfolder": True,
                "recorders": [],
                "labels": None,
                "withhold_people": False,  # Nothing leaves, so no detector need run.
                "scan_seconds": np.inf,  # Each file is announced instead.
                "name_species": False,
                "discard": settings.discard.model_copy(update=harmless),
            }
        )
        self.store = Store(settings.state, settings.name, lambda: self._now)
        skip_syncing(self.store)
        self._station = Station(settings, self.store, {"picture": embedder}, seed, detectors={})
        (self._folder,) = self._station.folders.values()
        self._delivered = 0

    def deliver(self, arrival: Arrival) -> None:
        (self._folder.path / arrival.camera).mkdir(exist_ok=True)
        for original, label in arrival.files:
            self._delivered += 1
            relative = f"{arrival.camera}/{self._delivered:08}-{original.name[-60:]}"
            copy = shutil.copy2(original, self._folder.path / relative)
            self.truth[content_id(Path(copy))] = label
            self._station.intake.hints.add(self._folder, os.fsencode(relative))
        self._work()
        # Time for the files to settle, and then for the burst to close.
        for seconds in (5, self._station.settings.burst_seconds + 5):
            self._now += seconds
            self._work()

    def wait(self, seconds: float) -> None:
        end = self._now + seconds
        while (next_stop := self._next_stop()) <= end:
            self._now = next_stop
            self._work()
        self._now = end

    def finish(self) -> None:
        """Go on until a day passes without a question. Then let the unanswered ones expire."""
        given = -1
        while given < self.person.given or self.person.pending:
            given = self.person.given
            self.wait(DAY + _TICK_S)
        self._turn_questions_off()
        self._now += self._station.settings.questions.expire_days * DAY
        self._work()

    def _next_stop(self) -> float:
        pending = self.person.pending
        return min(self._now + _TICK_S, max(pending[0][0], self._now) if pending else np.inf)

    def _turn_questions_off(self) -> None:
        if self._station.controls.questions_per_day:
            self._station.receive([Controls(questions_per_day=0)])

    def _work(self) -> None:
        self._station.receive(self.person.answers(self._now))
        busy = True
        while busy:
            if self.person.is_done:
                self._turn_questions_off()
            busy = self._station.step()
            messages = mail(self.store)
            for _, subject, payload in messages:
                self.sent_bytes += len(payload)
                if subject == Question.subject:
                    self.person.take(Question.model_validate_json(payload), self._now)
            self._station.receive([Ack(ids=[message_id for message_id, _, _ in messages])])
