"""Tells the hub every verdict and each model's progress, in few bytes."""

import json
import sqlite3
import time

from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, ModelReport, Records, new_id
from wildsift.station.db.records import WITH_LABELS, as_record
from wildsift.station.db.store import Rank, Store
from wildsift.station.ingest.frames import DRAFT_S
from wildsift.station.uplink.budget import Budget

# Records may use this share of a day's bytes, so that a backlog leaves room for questions.
_SHARE = 0.5
_BATCH = 64
_WINDOW = 4


class Reports:
    def __init__(self, store: Store, budget: Budget) -> None:
        self._store = store
        self._budget = budget
        self._due = float("-inf")

    def post_records(self) -> bool:
        """Post one message of changed records. False if none is due."""
        store = self._store
        if store.clock() < self._due or not self._budget.has_left(_SHARE):
            return False
        if store.value("SELECT count(*) FROM outbox WHERE subject = 'records'") >= _WINDOW:
            return False
        frames = store.rows(
            f"{WITH_LABELS} WHERE unreported AND (flaw IS NULL OR seen <= ?)"
            " AND burst NOT IN (SELECT burst FROM open_bursts) AND burst NOT IN unsettled"
            " ORDER BY n DESC LIMIT ?",
            store.clock() - DRAFT_S,
            _BATCH,
        )
        if not frames:
            return False
        if len(frames) < _BATCH:  # A metered link gathers records, to save on wrapping.
            self._due = store.clock() + (60 if self._budget.limit else 1)
        self._post([frame for frame in frames if _worth_reporting(frame)])
        store.db.executemany(
            "UPDATE frames SET unreported = 0 WHERE n = ?", ((frame["n"],) for frame in frames)
        )
        return True

    def hurry(self) -> None:
        self._due = float("-inf")

    def post_model(self, report: ModelReport) -> None:
        """Keep a model's report for `status`, and send it if it has changed."""
        store, key = self._store, json.dumps([report.camera, report.light])
        text = report.model_dump_json(exclude={"id", "version"})
        if text != store.value("SELECT report FROM models WHERE key = ?", key):
            store.write("REPLACE INTO models VALUES (?, ?)", key, text)
            self._send_model(report)

    def repeat_models(self) -> None:
        for (text,) in self._store.rows("SELECT report FROM models"):
            self._send_model(ModelReport.model_validate_json(text))

    def _send_model(self, report: ModelReport) -> None:
        store = self._store
        store.write(  # Only the newest matters to a hub that has been out of reach.
            "DELETE FROM outbox WHERE subject = 'model' AND (json_extract(CAST(payload AS TEXT),"
            " '$.camera'), json_extract(CAST(payload AS TEXT), '$.light')) IS (?, ?)",
            report.camera,
            report.light,
        )
        stamp = {"id": new_id(), "version": next_version(store)}
        store.post(report.model_copy(update=stamp), Rank.REPORT)

    def _post(self, frames: list[sqlite3.Row]) -> None:
        if not frames:
            return
        version = next_version(self._store)
        records = [as_record(self._store.db, frame, version) for frame in frames]
        message = Records(id=new_id(), records=records)
        if len(message.payload) <= MAX_PAYLOAD_BYTES:
            self._store.post(message, Rank.REPORT)
        elif len(frames) > 1:
            self._post(frames[::2])
            self._post(frames[1::2])


def next_version(store: Store) -> int:
    """From the calendar where it can, so that a station with a new database still wins."""
    version: int = max(store.recall("version", 0) + 1, int(time.time() * 1000))
    store.remember("version", version)
    return version


def _worth_reporting(frame: sqlite3.Row) -> bool:
    """A recorder makes 17,000 segments a day, and most hold nothing."""
    return frame["medium"] == "picture" or any(
        frame[key] is not None for key in ("detections", "species", "flaw")
    )
