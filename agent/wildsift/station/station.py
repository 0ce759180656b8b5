"""The station's whole logic, in one thread and without a network: messages in, an outbox out."""

import itertools
import sqlite3
import time
from collections.abc import Iterable, Iterator

import numpy as np

from wildsift.link.messages import Ack, Answer, Controls, Fetch, Health, Hello, Json, Restore
from wildsift.station.answers import save_answer
from wildsift.station.asking import Asking
from wildsift.station.budget import Budget
from wildsift.station.cameras import watched_folders
from wildsift.station.deletion import Deleter
from wildsift.station.exhibits import Exhibits
from wildsift.station.health import check_health
from wildsift.station.intake import Intake
from wildsift.station.keeper import Keeper
from wildsift.station.learner import Learner, Scope
from wildsift.station.learners import Learners
from wildsift.station.media import pipelines, time_readers
from wildsift.station.questions import Questions
from wildsift.station.reports import Reports
from wildsift.station.senses import Senses
from wildsift.station.settings import StationSettings
from wildsift.station.starting import starting_answers
from wildsift.station.store import Store
from wildsift.station.transfers import Transfers
from wildsift.station.verdicts import pin_burst, settle_bursts
from wildsift.terms import DAY

SLICE_S = 0.5  # Of frames between two commits, and so between two looks at the link.
METERED_MEGABYTES = 5.0
ASK_DESPITE_BACKLOG_S = 120.0


class Station:
    def __init__(
        self, settings: StationSettings, store: Store, senses: Senses, seed: int | None = None
    ) -> None:
        self.settings, self.store = settings, store
        self.takes_frames = True  # Off while the state's disk is full.
        with store.transaction():
            store.remember("name", settings.name)
            store.remember("deployments", settings.model_dump(mode="json")["deployments"])
            self.folders = folders = watched_folders(store, settings)
            self.intake = Intake(store, settings, folders, time_readers(senses))
            self._pipelines = pipelines(store, settings, folders, self.intake, senses)
            self.budget = Budget(store)
            self.learners = Learners(store, settings.regions, self._fit, self._is_watched)
            self._exhibits = exhibits = Exhibits(store, folders)
            expire_days = settings.questions.expire_days
            self._asking = Asking(store, exhibits, expire_days, self.learners.suggest)
            rng = np.random.default_rng(seed)
            self._questions = Questions(store, settings, self.learners, self._asking, rng)
            self._transfers = Transfers(store, folders, exhibits)
            self._reports = Reports(store, self.budget)
            self._keeper = Keeper(store, folders, self.intake.hints, settings.discard.quarantine)
            self._deleter = Deleter(store, settings.discard, folders, self.learners.trusted_models)
            self._survey: Iterator[None] | None = None
            self._asked_at = store.clock()
            self._apply_controls()
            self._apply_burst_rule()
            for answer in starting_answers(store, settings, folders, senses):
                if save_answer(store, answer) and (frame := self._frame(answer.frame)):
                    self._learn(frame)

    def step(self) -> bool:
        """Do a slice of whatever is due. False when there is nothing more to do for now."""
        store, discard = self.store, self.settings.discard
        with store.transaction():
            self._asking.expire()
            backlog = self.takes_frames and self._take_frames()
            busy = self.learners.rescore()
            busy |= self._ask(backlog)
            busy |= settle_bursts(store, discard.keep_whole_bursts)
        acts = not (discard.dry_run or self.controls.discarding_paused)
        # An older model's "empty" moves nothing.
        busy |= self._keeper.tidy(discard=acts and self.learners.up_to_date)
        busy |= self._deleter.make_room(allowed=acts)
        with store.transaction():
            busy |= self._transfers.feed()
            busy |= self._reports.post_records()
            self._warn_of_returns()
            store.remember("alerts", list(store.alerts.values()))
        return backlog or busy

    def receive(self, messages: Iterable[Json]) -> Ack:
        """Apply messages from the hub. What is returned has been committed."""
        ack = Ack()
        with self.store.transaction():
            for message in messages:
                if refusal := self._apply(message):
                    self.store.record_problem(f"Refused a {message.subject} message: {refusal}")
                    ack.refused |= {message.id: refusal} if message.id else {}
                elif message.id:
                    ack.ids.append(message.id)
        return ack

    def health(self) -> Health:
        return check_health(self.store, self.settings, self.folders, self.controls)

    def _take_frames(self) -> bool:
        """Scanning comes first, so that frames are then read in the order they were taken."""
        deadline = time.monotonic() + SLICE_S
        self._survey = self._survey or self.intake.survey()
        if any(time.monotonic() > deadline for _ in self._survey):
            return True
        self._survey = None
        described: list[int] = []
        sources = [pipeline.source for pipeline in self._pipelines.values()]
        for source in itertools.cycle(tuple(sources)):
            if source in sources and (frames := source.take()) is not None:
                described += frames
            elif source in sources:
                sources.remove(source)
            if not sources or time.monotonic() > deadline:
                break
        if described:
            self.learners.score_new(described)
            self._keep_labelled(described)
        return bool(sources)

    def _keep_labelled(self, frames: list[int]) -> None:
        for n in frames:
            query = "SELECT frames.* FROM frames JOIN labels ON frame = id WHERE n = ?"
            for frame in self.store.rows(query, n):
                self._exhibits.keep(frame)

    def _ask(self, backlog: bool) -> bool:
        # A backlog is worth seeing before questions are spent on its first frames.
        if backlog and self.store.clock() < self._asked_at + ASK_DESPITE_BACKLOG_S:
            return False
        self._asked_at = self.store.clock()
        while self.learners.changed:
            camera, light = self.learners.changed.pop()
            self._reports.post_model(self.learners.of(camera, light).report(camera))
            self._questions.notice(camera, light)
        return self._questions.ask(self.controls.questions_per_day or 0)

    def _apply(self, message: Json) -> str | None:
        """Returns the reason if the message is refused."""
        store = self.store
        match message:
            case Ack():
                store.outbox.remove(store.station, [*message.ids, *message.refused])
            case Hello():
                self._greet(message)
            case Fetch():
                return self._transfers.request(message)
            case Controls() if message.revision >= store.recall("controls", {}).get("revision", 0):
                store.remember("controls", message.model_dump(exclude={"id"}, exclude_none=True))
                self._apply_controls()
                self.learners.changed |= self.learners.active
            case Answer() | Restore():
                if not (frame := self._frame(message.frame)):
                    return "The station does not know that frame."
                self._reports.hurry()
                if isinstance(message, Restore):
                    pin_burst(store, frame["burst"])
                    return "That frame has been deleted." if frame["place"] == "deleted" else None
                self._answer(frame, message)
        return None

    def _answer(self, frame: sqlite3.Row, answer: Answer) -> None:
        if pipeline := self._pipelines.get(frame["medium"]):
            answer.species = list(dict.fromkeys(map(pipeline.spell, answer.species)))
        changed = save_answer(self.store, answer)
        if changed or answer.revision is None:  # Else it is a duplicate, maybe of an older one.
            self._asking.close(frame)
        if changed:
            self._learn(frame)
        if changed and answer.label == "person":
            for mate in self.store.rows("SELECT * FROM frames WHERE burst = ?", frame["burst"]):
                self._asking.close(mate)

    def _learn(self, frame: sqlite3.Row) -> None:
        store, n = self.store, frame["n"]
        self._exhibits.keep(frame)
        store.write("UPDATE frames SET unreported = 1 WHERE n = ?", n)
        store.unsettle(frame["burst"])
        if store.row("SELECT 1 FROM vectors WHERE n = ?", n):
            if self._is_watched(frame["camera"]):
                self.learners.relearn(frame["camera"], frame["light"])
        elif frame["model"]:  # Its vector was dropped with age.
            store.write(
                "UPDATE frames SET embed = 1 WHERE burst = ? AND model NOTNULL", frame["burst"]
            )

    def _greet(self, hello: Hello) -> None:
        store = self.store
        if hello.hub and store.recall("hub", hello.hub) != hello.hub:
            self._reports.start_over()
            self._asking.repeat_open()
        if hello.hub:
            store.remember("hub", hello.hub)
        store.outbox.hurry(store.station)

    def _apply_controls(self) -> None:
        settings = self.settings
        usual = None if settings.broker.loopback else METERED_MEGABYTES
        own = {
            "questions_per_day": settings.questions.per_day,
            "megabytes_per_day": settings.megabytes_per_day or usual,
            "discarding_paused": False,
        }
        self.controls = Controls.model_validate(own | self.store.recall("controls", {}))
        megabytes = self.controls.megabytes_per_day
        self.budget.limit = megabytes and megabytes * 1e6

    def _apply_burst_rule(self) -> None:
        rule = self.settings.discard.keep_whole_bursts
        if self.store.recall("keep_whole_bursts", rule) != rule:
            self.store.write("INSERT OR IGNORE INTO unsettled SELECT burst FROM frames")
        self.store.remember("keep_whole_bursts", rule)

    def _warn_of_returns(self) -> None:
        lately = self.store.clock() - self.store.recall("returned_at", -np.inf) < DAY
        text = "Discarded files are coming back. Make the sync into the folder move, not mirror."
        self.store.alert("returned", text if lately else None)

    def _frame(self, frame_id: str) -> sqlite3.Row | None:
        return self.store.row("SELECT * FROM frames WHERE id = ?", frame_id)

    def _is_watched(self, camera: str) -> bool:
        return self.store.value("SELECT folder FROM cameras WHERE name = ?", camera) in self.folders

    def _fit(self, scope: Scope) -> Learner:
        return self._pipelines["picture" if scope.light else "sound"].fit(scope)
