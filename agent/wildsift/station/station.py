"""The station's whole logic, in one thread and without a network: messages in, an outbox out."""

import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from wildsift.core.terms import DAY
from wildsift.media.base import Embedders
from wildsift.media.detector import Detectors
from wildsift.mqtt.messages import Ack, Health, Json
from wildsift.station.db.bursts import unsettle_all
from wildsift.station.db.folders import folder_of
from wildsift.station.db.store import Store
from wildsift.station.db.vectors import Scope
from wildsift.station.ingest.cameras import watched_folders
from wildsift.station.ingest.intake import Intake
from wildsift.station.ingest.media import crop_embedder, pipelines
from wildsift.station.quarantine.deletion import Deleter
from wildsift.station.quarantine.quarantine import Quarantine
from wildsift.station.questions.labels_file import LabelsFile
from wildsift.station.questions.open_questions import OpenQuestions
from wildsift.station.questions.previews import Previews
from wildsift.station.questions.selector import QuestionSelector
from wildsift.station.questions.species import SpeciesQuestions
from wildsift.station.scoring.checks import Checks, load_detectors
from wildsift.station.scoring.learner import Learner
from wildsift.station.scoring.model_cache import ModelCache
from wildsift.station.scoring.screening import Screening
from wildsift.station.scoring.verdicts import settle_bursts
from wildsift.station.scoring.visits import VisitNamer
from wildsift.station.settings import StationSettings
from wildsift.station.uplink.budget import Budget
from wildsift.station.uplink.catch_up import CatchUp
from wildsift.station.uplink.controls import as_held_back, controls_in_force, held_back
from wildsift.station.uplink.examples import FleetExamples
from wildsift.station.uplink.gate import Gate
from wildsift.station.uplink.health import check_health
from wildsift.station.uplink.inbox import Inbox
from wildsift.station.uplink.reports import Reports
from wildsift.station.uplink.transfers import Transfers
from wildsift.station.uplink.wanted import WantedAnimals

SLICE_S = 0.5  # How long frames are taken in before a commit, and before the link is served.
ASK_DESPITE_BACKLOG_S = 120.0


class Station:
    """Joins ingest, scoring, questions, quarantine and reports, and runs them a step at a time."""

    def __init__(
        self,
        settings: StationSettings,
        store: Store,
        embedders: Embedders,
        seed: int | None = None,
        detectors: Detectors | None = None,
    ) -> None:
        self.settings, self.store = settings, store
        self.takes_frames = True  # Off while the state's disk is full.
        with store.transaction():
            store.remember("name", settings.name)
            store.remember("deployments", settings.model_dump(mode="json")["deployments"])
            self.folders = folders = watched_folders(store, settings)
            self.intake = Intake(store, settings, folders)
            self._pipelines = pipelines(store, settings, folders, self.intake, embedders)
            self._sources = deque(pipeline.source for pipeline in self._pipelines.values())
            self.budget = Budget(store)
            self.learners = ModelCache(store, settings.regions, self._fit, self._is_watched)
            self._previews = previews = Previews(store, folders)
            detectors = load_detectors(settings) if detectors is None else detectors
            checks = Checks(store, folders, detectors, settings.withhold_people)
            self._screening = Screening(store, checks, self.learners.mark_changed)
            gate = Gate(store, previews, self._screening)
            expire_days = settings.questions.expire_days
            self._open_questions = OpenQuestions(store, gate, expire_days, self.learners.suggest)
            rng = np.random.default_rng(seed)
            self._questions = QuestionSelector(
                store, settings, self.learners, self._open_questions, rng
            )
            crops = crop_embedder(embedders) if settings.name_species else None
            self._namer = namer = VisitNamer(store, folders, crops)
            self._species_questions = SpeciesQuestions(
                store, settings, namer, gate, self._is_watched, np.random.default_rng(seed)
            )
            self._examples = FleetExamples(store, namer, self.budget)
            self._transfers = Transfers(store, gate)
            self._reports = Reports(store, self.budget)
            self._wanted = WantedAnimals(store, gate, self._reports, self.budget)
            self._sync = CatchUp(store, self._reports, self._open_questions)
            self._quarantine = Quarantine(
                store, folders, self.intake.hints, settings.discard.quarantine
            )
            self._deleter = Deleter(store, settings.discard, folders, self.learners.trusted_models)
            self._survey: Iterator[None] | None = None
            self._asked_at = store.clock()
            self._apply_controls()
            self._apply_burst_rule()
            self._discarding: set[Scope] = set()
            self._inbox = Inbox(
                store,
                embedders,
                self.learners,
                self._open_questions,
                self._transfers,
                self._reports,
                self._sync,
                self._examples,
                self._is_watched,
            )
        self._labels = settings.labels and LabelsFile(
            store, settings.labels, folders, embedders, self._inbox.take_labels
        )

    def step(self) -> bool:
        """Do a slice of whatever is due. False when there is nothing more to do for now."""
        store, discard = self.store, self.settings.discard
        with store.transaction():
            self._open_questions.expire()
            backlog = self.takes_frames and self._take_frames()
            self.learners.learn_arrivals(backlog)
            busy = self.learners.rescore()
            busy |= self._ask(backlog)
            busy |= not backlog and self._previews.save_preview()
            busy |= settle_bursts(store, discard.keep_whole_bursts)
            busy |= not backlog and self._screening.screen(SLICE_S)
            busy |= self._namer.work(backlog)
            busy |= not backlog and self._species_questions.ask(self._questions_per_day)
            self._examples.ask()
        if self._labels:  # As late as can be before anything is deleted.
            busy |= self._labels.refresh()
        acts = not held_back(self.settings, self.controls)
        # Nothing goes into quarantine while some verdicts are still an older model's.
        busy |= self._quarantine.make_moves(discard=acts and self.learners.up_to_date)
        if not self._labels or self._labels.settled:
            busy |= self._deleter.make_room(allowed=self._sync.allows_deleting() and acts)
        with store.transaction():
            self._wanted.post()
            busy |= self._transfers.feed()
            busy |= self._reports.post_records()
            self._warn_of_returns()
            store.remember("alerts", list(store.alerts.values()))
        self._screening.checks.rest()
        return backlog or busy

    def receive(self, messages: Iterable[Json]) -> Ack:
        """Apply messages from the hub. What is returned has been committed."""
        with self.store.transaction():
            ack = self._inbox.apply(messages)
        before = self.controls
        self._apply_controls()
        if self.controls != before:  # A pause changes each report, and a budget what may be asked.
            self.learners.mark_all_changed()
        return ack

    def health(self) -> Health:
        health = check_health(self.store, self.settings, self.folders, self.controls)
        health.checkpoint = self._sync.checkpoint()
        return health

    def _take_frames(self) -> bool:
        """Scanning comes first, so that frames are then read in the order they were taken."""
        deadline = time.monotonic() + SLICE_S
        self._survey = self._survey or self.intake.survey()
        if any(time.monotonic() > deadline for _ in self._survey):
            return True
        self._survey = None
        described: list[int] = []
        # Media take turns by the slice, as each unloads the other's networks to save memory.
        self._sources.rotate()
        sources = list(self._sources)
        while sources:
            if (frames := sources[0].take()) is None:
                del sources[0]
            described += frames or []
            if time.monotonic() > deadline:
                break
        if described:
            self.learners.score_new(described)
        return bool(sources)

    def _ask(self, backlog: bool) -> bool:
        # A backlog is worth seeing before questions are spent on its first frames.
        due = not backlog or self.store.clock() >= self._asked_at + ASK_DESPITE_BACKLOG_S
        # The hub hears at once, though, when a model starts or stops discarding.
        if not due and self._discarding == self.learners.discarding:
            return False
        if due:
            self._asked_at = self.store.clock()
        for camera, light in self.learners.take_changed():
            report = self.learners.of(camera, light).report(camera)
            self._reports.post_model(as_held_back(report, held_back(self.settings, self.controls)))
            self._questions.notice(camera, light)
        self._discarding = self.learners.discarding
        return due and self._questions.ask(self._questions_per_day)

    @property
    def _questions_per_day(self) -> int:
        return self.controls.questions_per_day or 0

    def _apply_controls(self) -> None:
        self.controls = controls_in_force(self.store, self.settings)
        megabytes = self.controls.megabytes_per_day
        self.budget.limit = megabytes and megabytes * 1e6

    def _apply_burst_rule(self) -> None:
        rule = self.settings.discard.keep_whole_bursts
        if self.store.recall("keep_whole_bursts", rule) != rule:
            unsettle_all(self.store)
        self.store.remember("keep_whole_bursts", rule)

    def _warn_of_returns(self) -> None:
        lately = self.store.clock() - self.store.recall("returned_at", -np.inf) < DAY
        text = "Discarded files are coming back. Make the sync into the folder move, not mirror."
        self.store.alert("returned", text if lately else None)

    def _is_watched(self, camera: str) -> bool:
        return folder_of(self.store, camera) in self.folders

    def _fit(self, scope: Scope) -> Learner:
        return self._pipelines[scope.medium].learners[scope.task](scope)
