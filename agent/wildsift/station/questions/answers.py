"""Labels as they come in: twice, late, or out of order."""

import json
import sqlite3

from wildsift.mqtt.messages import Answer
from wildsift.mqtt.precedence import supersedes
from wildsift.station.db.store import Store, calendar_time


def save_answer(store: Store, answer: Answer) -> bool:
    """False if it changes nothing."""
    row = store.row("SELECT * FROM labels WHERE frame = ?", answer.frame)
    old = _answer(row) if row else None
    if not supersedes(answer, old):
        return False
    store.write(
        "REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?)",
        answer.frame,
        answer.label,
        old.revision if old and answer.revision is None else answer.revision,
        json.dumps(answer.species),
        answer.by,
        answer.at.isoformat() if answer.at else calendar_time(),
    )
    return True


def _answer(row: sqlite3.Row) -> Answer:
    species = json.loads(row["species"])
    return Answer(frame=row["frame"], label=row["label"], revision=row["revision"], species=species)
