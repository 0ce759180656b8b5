"""What each message from the hub does. Any of them may come twice."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wildsift.media.base import Embedders
from wildsift.media.registry import MEDIA
from wildsift.mqtt.messages import (
    Ack,
    Answer,
    Controls,
    Examples,
    Fetch,
    Hello,
    Json,
    Resend,
    Restore,
    VisitAnswer,
    Watch,
)
from wildsift.station.db import frames, labels, quarantine, reports, vectors, visits
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.folders import medium_of
from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store
from wildsift.station.questions.open_questions import OpenQuestions
from wildsift.station.scoring.model_cache import ModelCache
from wildsift.station.uplink.catch_up import CatchUp
from wildsift.station.uplink.controls import save_controls
from wildsift.station.uplink.examples import FleetExamples
from wildsift.station.uplink.reports import Reports
from wildsift.station.uplink.transfers import Transfers


@dataclass
class Inbox:
    """Applies messages within the caller's transaction, and says which to acknowledge."""

    store: Store
    embedders: Embedders
    learners: ModelCache
    open_questions: OpenQuestions
    transfers: Transfers
    reports: Reports
    sync: CatchUp
    examples: FleetExamples
    is_watched: Callable[[str], bool]

    def apply(self, messages: Iterable[Json]) -> Ack:
        ack = Ack()
        for message in messages:
            if refusal := self._apply(message):
                self.store.record_problem(f"Refused a {message.subject} message: {refusal}")
                ack.refused |= {message.id: refusal} if message.id else {}
            elif message.id:
                ack.ids.append(message.id)
        if ack.ids or ack.refused:
            reports.next_version(self.store)
            ack.checkpoint = self.sync.checkpoint()
        return ack

    def take_labels(self, answers: Iterable[Answer]) -> None:
        """Unlike the hub, a labels file may name frames that are yet to be taken in."""
        for answer in answers:
            if frame := frames.find(self.store, answer.frame):
                self.reports.hurry()
                self._answer(frame, answer)
            else:
                labels.save(self.store, answer)

    def _apply(self, message: Json) -> str | None:
        """Returns the reason if the message is refused."""
        store = self.store
        if isinstance(message, Ack | Hello) and message.checkpoint:
            self.sync.hear(message.checkpoint)
        match message:
            case Ack():
                self.sync.settle(message)
            case Resend():
                reports.report_again(store, message.frames)
                self.reports.repeat_models()
            case Hello():
                self._greet(message)
            case Fetch():
                return self.transfers.request(message)
            case Watch():
                store.remember("watchlist", message.model_dump(exclude={"id"}))
            case Controls():
                save_controls(store, message)
                self.learners.mark_all_changed()
            case Examples():
                self._take_examples(message)
            case VisitAnswer():
                return self._name_visit(message)
            case Answer() | Restore():
                if not (frame := frames.find(self.store, message.frame)):
                    self._note_for_later(message)
                    return "The station does not know that frame."
                self.reports.hurry()
                if isinstance(message, Restore):
                    pin_burst(store, frame.burst)
                    return "That frame has been deleted." if frame.place == "deleted" else None
                self._answer(frame, message)
        return None

    def _name_visit(self, answer: VisitAnswer) -> str | None:
        frame = frames.find(self.store, answer.frame)
        visits.save_answer(self.store, answer, frame.burst if frame else None)
        if not frame:
            return "The station does not know that frame."
        self.store.unsettle(frame.burst)
        self.reports.hurry()
        return None

    def _take_examples(self, message: Examples) -> None:
        self.examples.take(message)
        for camera, light in vectors.cameras_and_lights(self.store) if message.renames else ():
            if self.is_watched(camera) and "species" in MEDIA[medium_of(self.store, camera)].tasks:
                self.learners.relearn(camera, light)

    def _note_for_later(self, message: Answer | Restore) -> None:
        """A station restored from its backup hears of frames that it has yet to take in again."""
        if isinstance(message, Restore):
            quarantine.want(self.store, message.frame)
        elif message.revision is not None:
            labels.save(self.store, message)

    def _answer(self, frame: Frame, answer: Answer) -> None:
        if embedder := self.embedders.get(frame.medium):
            answer.species = list(dict.fromkeys(map(embedder.spell, answer.species)))
        changed = labels.save(self.store, answer)
        if changed or answer.revision is None:  # An old duplicate must not close a recheck.
            self.open_questions.close(frame)
        if changed:
            self._learn(frame)
        if changed and answer.label == "person":
            self.open_questions.withdraw_burst(frame.burst)

    def _learn(self, frame: Frame) -> None:
        self.store.unsettle(frame.burst)
        if not self.is_watched(frame.camera):
            return
        if vectors.numbered(self.store, [frame.n]):
            self.learners.relearn(frame.camera, frame.light)
        elif frame.model:  # Its vector was dropped with age.
            labels.embed_again(self.store, frame.burst)

    def _greet(self, hello: Hello) -> None:
        store = self.store
        self.examples.greet(hello)
        if hello.hub and store.recall("hub", hello.hub) != hello.hub:
            self.sync.send_again(since=0)
        if hello.hub:
            store.remember("hub", hello.hub)
        store.outbox.hurry(store.station)
