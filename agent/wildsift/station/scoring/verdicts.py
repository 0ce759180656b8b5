"""Turns the model's opinions and people's words into verdicts, a burst at a time."""

import sqlite3

from wildsift.learning.empties.verdict import Assessment, Case, Opinion, settle
from wildsift.station.db.bursts import RESTORED
from wildsift.station.db.store import Store

_BATCH = 200


def settle_bursts(store: Store, keep_whole_bursts: bool) -> bool:
    """Settle some of the bursts that wait for it. False if there were none."""
    bursts = store.rows("SELECT burst FROM unsettled ORDER BY burst DESC LIMIT ?", _BATCH)
    for (burst,) in bursts:
        frames = store.rows(
            "SELECT frames.*, label, EXISTS (SELECT 1 FROM questions WHERE questions.n = frames.n"
            " AND open) AS asked FROM frames LEFT JOIN labels ON frame = id"
            " WHERE burst = ? AND medium = 'picture'",
            burst,
        )
        restored = any(frame["pinned"] for frame in frames)
        verdicts = settle([_case(frame, restored) for frame in frames], keep_whole_bursts)
        for frame, verdict in zip(frames, verdicts, strict=True):
            if verdict != (frame["verdict"], frame["reason"]) and frame["place"] != "deleted":
                store.write(
                    "UPDATE frames SET verdict = ?, reason = ? WHERE n = ?", *verdict, frame["n"]
                )
        store.write("DELETE FROM unsettled WHERE burst = ?", burst)
    return bool(bursts)


def _case(frame: sqlite3.Row, restored: bool) -> Case:
    if frame["light"] is None:
        return Case(None, frame["label"], frame["flaw"])
    holds = {
        frame["flaw"]: frame["flaw"],
        RESTORED: restored,
        "has an open question": frame["asked"],
        "not scored yet": frame["model"] is None,
    }
    opinion = Assessment(frame["score"], frame["p_animal"], Opinion(frame["opinion"]))
    return Case(opinion, frame["label"], next((why for why, held in holds.items() if held), None))
