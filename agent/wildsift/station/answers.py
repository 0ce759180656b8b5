"""Labels as they come in: twice, late, or out of order."""

import json
import sqlite3

from wildsift.link.messages import Answer
from wildsift.station.store import Store, calendar_time


def supersedes(new: Answer, old: Answer | None) -> bool:
    """The higher revision wins. Where revisions do not tell, a keep label is never undone."""
    if old is None:
        return True
    if new.revision is not None and (old.revision is None or new.revision != old.revision):
        return old.revision is None or new.revision > old.revision
    if _keeps(new) != _keeps(old):
        return _keeps(new)
    return old.revision is None and (new.label, new.species) != (old.label, old.species)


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


def _keeps(answer: Answer) -> bool:
    return answer.label not in (None, "empty")


def _answer(row: sqlite3.Row) -> Answer:
    species = json.loads(row["species"])
    return Answer(frame=row["frame"], label=row["label"], revision=row["revision"], species=species)
