"""What a station has done so far. It imports little, so that `wildsift status` is quick."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wildsift.station.db.lock import is_running
from wildsift.station.db.schema import FILE, MIGRATIONS
from wildsift.system.database import read_database

LEDGER_COLUMNS = ("camera", "file", "taken", "deleted", "frame", "score", "model", "reason")

_COUNTS = {
    "frames": "frames",
    "labels": "labels WHERE label IS NOT NULL",
    "quarantined": "frames WHERE place = 'quarantine'",
    "backlog": "files WHERE due IS NOT NULL",
    "open_questions": "questions WHERE open",
    "file_times": "frames WHERE time_source = 'file' AND coalesce(start_s, 0) = 0",
}
_MORE_COUNTS = {
    "deleted": "ledger",
    "empty_in_folder": "frames WHERE place = 'folder' AND verdict = 'empty'",
    "unreadable": "frames WHERE verdict = 'unreadable'",
    "unjudged": "frames WHERE n IN (SELECT n FROM frames WHERE embed"
    " UNION SELECT n FROM open_bursts JOIN frames USING (burst))",
    "other_files": "files WHERE frame IS NULL AND camera IS NULL",
    "unacknowledged": "outbox",
    "named_visits": "visits WHERE json_extract(naming, '$.species') NOT NULL",
    "unknown_visits": "visits WHERE json_extract(naming, '$.species') IS NULL AND frames != '[]'",
}


def read_fact(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def count(db: sqlite3.Connection, what: dict[str, str] = _COUNTS) -> dict[str, int]:
    return {
        name: db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]
        for name, rows in what.items()
    }


def read_models(db: sqlite3.Connection) -> list[dict[str, Any]]:
    return [json.loads(report) for (report,) in db.execute("SELECT report FROM models")]


def read_name(state: Path) -> str:
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        return str(read_fact(db, "name"))


def read_status(state: Path) -> dict[str, Any]:
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        db.execute("BEGIN")  # All figures are of one moment.
        problems = db.execute("SELECT time, text FROM problems ORDER BY n DESC LIMIT 10")
        return {
            "name": read_fact(db, "name"),
            "running": is_running(state),
            **count(db, _COUNTS | _MORE_COUNTS),
            "bytes_today": round(read_fact(db, "budget", (0, 0))[1]),
            "unread": read_fact(db, "unread", {}),
            "models": read_models(db),
            "alerts": read_fact(db, "alerts", []),
            "problems": [dict(problem) for problem in problems],
        }


def read_ledger(state: Path) -> Iterator[sqlite3.Row]:
    with contextlib.closing(read_database(state / FILE, MIGRATIONS)) as db:
        yield from db.execute(f"SELECT {', '.join(LEDGER_COLUMNS)} FROM ledger ORDER BY rowid")
