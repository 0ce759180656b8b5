"""Tells the hub every verdict and each model's progress, in few bytes."""

from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, ModelReport, Records, new_id
from wildsift.station.db import reports
from wildsift.station.db.records import LabelledFrame, as_record
from wildsift.station.db.status import read_models
from wildsift.station.db.store import Rank, Store
from wildsift.station.ingest.frames import DRAFT_S
from wildsift.station.uplink.budget import Budget

_HELD = "Records wait for tomorrow's data budget. Raise megabytes a day to get them sooner."
_FOLLOW_UP_S = 60.0  # A restore or label has had its effects by then.
BATCH = 64
_WINDOW = 4


class Reports:
    """Batches changed records, and sends a model's report when it changes."""

    def __init__(self, store: Store, budget: Budget) -> None:
        self._store = store
        self._budget = budget
        self._due = self._follow_up_until = float("-inf")

    def post_records(self) -> bool:
        """Post one message of changed records. False if none is due."""
        store = self._store
        held = not self._budget.has_left_for_records()
        store.alert("records", _HELD if held and reports.any_unreported(store) else None)
        # What a person has just decided is reported even then.
        if store.clock() < self._due or (held and store.clock() > self._follow_up_until):
            return False
        if reports.waiting(store, Records.subject) >= _WINDOW:
            return False
        frames = reports.take_unreported(store, store.clock() - DRAFT_S, BATCH, only_decided=held)
        if not frames:
            return False
        # A metered link gathers records, to save on wrapping.
        if len(frames) < BATCH and not held:
            self._due = store.clock() + (60 if self._budget.limit else 1)
        self._post(reports.worth_reporting(store, frames))
        return True

    def post_at_once(self, frames: list[LabelledFrame]) -> None:
        """For an alert."""
        reports.mark_reported(self._store, frames)
        self._post(frames, Rank.ALERT)

    def hurry(self) -> None:
        """A person waits to see the effect of a label or a restore."""
        self._due, self._follow_up_until = float("-inf"), self._store.clock() + _FOLLOW_UP_S

    def post_model(self, report: ModelReport) -> None:
        """Keep a model's report for `status`, and send it if it has changed."""
        if reports.save_model(self._store, report):
            self._send_model(report)

    def repeat_models(self) -> None:
        for report in read_models(self._store.db):
            self._send_model(ModelReport.model_validate(report))

    def _send_model(self, report: ModelReport) -> None:
        reports.withdraw_model(self._store, report)  # Only the newest matters.
        stamp = {"id": new_id(), "version": reports.next_version(self._store)}
        self._store.post(report.model_copy(update=stamp), Rank.REPORT)

    def _post(self, frames: list[LabelledFrame], rank: Rank = Rank.REPORT) -> None:
        if not frames:
            return
        version = reports.next_version(self._store)
        records = [as_record(self._store.db, frame, version) for frame in frames]
        message = Records(id=new_id(), records=records)
        if len(message.payload) <= MAX_PAYLOAD_BYTES:
            self._store.post(message, rank)
            self._budget.note_records(len(message.payload))
        elif len(frames) > 1:
            self._post(frames[::2], rank)
            self._post(frames[1::2], rank)
