"""SQLite as both station and hub use it: durable commits and numbered migrations."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from wildsift.core.errors import WildsiftError

_OPENING_BYTES = 65_536  # SQLite needs about this much beside a database, even to read it.


class Row(sqlite3.Row):
    """Columns are attributes, so a function can type its rows with a Protocol that names them."""

    __slots__ = ()

    def __getattr__(self, column: str) -> Any:
        try:
            return self[column]
        except IndexError:
            raise AttributeError(column) from None


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open the file's one writing connection, bringing its schema up to date.

    Format version N is the result of the first N scripts. Write inside `with db:`.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o750)
        db = _connect(path, "rwc")
        version = _format_version(db, path, len(migrations))
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # NORMAL can lose commits in a power cut.
        _migrate(db, version, migrations)
    except (OSError, sqlite3.Error) as error:
        raise _cannot_open(path, error) from error
    return db


def read_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open the file for reading, also while its daemon runs.

    An older format is read through a temporary copy, which sees no later change. The file
    itself may be a backup, or in use by a daemon from before the upgrade.
    """
    if not path.is_file():
        raise WildsiftError(f"There is no {path.name} in {path.parent}. Check --state.")
    try:
        # Without a log, nobody has the file open, and it can be read with no room beside it.
        at_rest = _disk_is_full(path) and not Path(f"{path}-wal").exists()
        db = _connect(path, "ro&immutable=1" if at_rest else "ro")
        if _format_version(db, path, len(migrations)) < len(migrations):
            with closing(db) as older:
                db = sqlite3.connect("", check_same_thread=False)  # SQLite removes it on closing.
                db.row_factory = Row
                older.backup(db)
            _migrate(db, _format_version(db, path, len(migrations)), migrations)
            db.execute("PRAGMA query_only = ON")
    except sqlite3.Error as error:
        raise _cannot_open(path, error) from error
    return db


def _migrate(db: sqlite3.Connection, version: int, migrations: Sequence[str]) -> None:
    for number, script in enumerate(migrations[version:], start=version + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False)
    db.row_factory = Row
    return db


def _format_version(db: sqlite3.Connection, path: Path, newest: int) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > newest:
        raise WildsiftError(f"{path} was written by a newer wildsift. Upgrade wildsift.")
    return version


def _disk_is_full(path: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(path.parent).free < _OPENING_BYTES
    return False


def _cannot_open(path: Path, error: Exception) -> WildsiftError:
    if _disk_is_full(path) or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
        return WildsiftError(f"Cannot open {path}, as its disk is full. Free some space.")
    return WildsiftError(f"Cannot open {path}: {error}. Check its rights, or restore a backup.")
