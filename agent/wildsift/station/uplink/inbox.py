"""What each message from the hub does. Any of them may come twice."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from wildsift.core.terms import Medium
from wildsift.mqtt.messages import Ack, Answer, Controls, Fetch, Hello, Json, Resend, Restore
from wildsift.station.db.bursts import pin_burst
from wildsift.station.db.store import Store
from wildsift.station.ingest.media import Pipeline
from wildsift.station.questions.answers import save_answer
from wildsift.station.questions.open_questions import OpenQuestions
from wildsift.station.scoring.model_cache import ModelCache
from wildsift.station.uplink.catch_up import CatchUp
from wildsift.station.uplink.controls import save_controls
from wildsift.station.uplink.reports import Reports, next_version
from wildsift.station.uplink.transfers import Transfers


@dataclass
class Inbox:
    store: Store
    pipelines: Mapping[Medium, Pipeline]
    learners: ModelCache
    open_questions: OpenQuestions
    transfers: Transfers
    reports: Reports
    sync: CatchUp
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
            next_version(self.store)
            ack.checkpoint = self.sync.checkpoint()
        return ack

    def take_labels(self, answers: Iterable[Answer]) -> None:
        """Unlike the hub, a labels file may name frames that are yet to be taken in."""
        for answer in answers:
            if frame := self._frame(answer.frame):
                self.reports.hurry()
                self._answer(frame, answer)
            else:
                save_answer(self.store, answer)

    def _apply(self, message: Json) -> str | None:
        """Returns the reason if the message is refused."""
        store = self.store
        if isinstance(message, Ack | Hello) and message.checkpoint:
            self.sync.hear(message.checkpoint)
        match message:
            case Ack():
                self.sync.settle(message)
            case Resend():
                store.write(
                    "UPDATE frames SET unreported = 1 WHERE id IN (SELECT value FROM json_each(?))",
                    json.dumps(message.frames),
                )
                self.reports.repeat_models()
            case Hello():
                self._greet(message)
            case Fetch():
                return self.transfers.request(message)
            case Controls():
                save_controls(store, message)
                self.learners.mark_all_changed()
            case Answer() | Restore():
                if not (frame := self._frame(message.frame)):
                    self._note_for_later(message)
                    return "The station does not know that frame."
                self.reports.hurry()
                if isinstance(message, Restore):
                    pin_burst(store, frame["burst"])
                    return "That frame has been deleted." if frame["place"] == "deleted" else None
                self._answer(frame, message)
        return None

    def _note_for_later(self, message: Answer | Restore) -> None:
        """A station restored from its backup hears of frames that it has yet to take in again."""
        if isinstance(message, Restore):
            self.store.write("INSERT OR IGNORE INTO wanted VALUES (?)", message.frame)
        elif message.revision is not None:
            save_answer(self.store, message)

    def _answer(self, frame: sqlite3.Row, answer: Answer) -> None:
        if pipeline := self.pipelines.get(frame["medium"]):
            answer.species = list(dict.fromkeys(map(pipeline.spell, answer.species)))
        changed = save_answer(self.store, answer)
        if changed or answer.revision is None:  # An old duplicate must not close a recheck.
            self.open_questions.close(frame)
        if changed:
            self._learn(frame)
        if changed and answer.label == "person":
            for mate in self.store.rows("SELECT * FROM frames WHERE burst = ?", frame["burst"]):
                self.open_questions.close(mate)

    def _learn(self, frame: sqlite3.Row) -> None:
        store, burst = self.store, frame["burst"]
        store.write("UPDATE frames SET unreported = 1 WHERE n = ?", frame["n"])
        store.unsettle(burst)
        if not self.is_watched(frame["camera"]):
            return
        if store.row("SELECT 1 FROM vectors WHERE n = ?", frame["n"]):
            self.learners.relearn(frame["camera"], frame["light"])
        elif frame["model"]:  # Its vector was dropped with age.
            store.write("UPDATE frames SET embed = 1 WHERE burst = ? AND model NOTNULL", burst)

    def _greet(self, hello: Hello) -> None:
        store = self.store
        if hello.hub and store.recall("hub", hello.hub) != hello.hub:
            self.sync.send_again(since=0)
        if hello.hub:
            store.remember("hub", hello.hub)
        store.outbox.hurry(store.station)

    def _frame(self, frame_id: str) -> sqlite3.Row | None:
        return self.store.row("SELECT * FROM frames WHERE id = ?", frame_id)
