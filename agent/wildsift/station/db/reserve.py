"""Room for the database on a full disk, where only a written ledger row can free space.

Space that is simply given up goes to whatever filled the disk. So a running station keeps its room
inside SQLite's own files, as free pages and as a log that has already grown. The log is removed
when the station stops, so the file `reserve` holds the room for the next start.
"""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from wildsift.station.db.schema import FILE
from wildsift.station.db.store import Store

RESERVE_BYTES = 8_000_000
ROOM_BYTES = 6_000_000  # Of free pages, and of log.
_FULL_BYTES = RESERVE_BYTES // 2


@contextlib.contextmanager
def open_with_room(state: Path, station: str) -> Iterator[Store]:
    """A store that can be opened and written also when its disk is full."""
    if _free(state) < RESERVE_BYTES:
        (state / "reserve").unlink(missing_ok=True)
    try:
        with contextlib.closing(Store(state, station)) as store:
            _claim_room(store)
            yield store
    finally:
        _fill_reserve(state)


def keep_reserve(store: Store) -> bool:
    """Make up for what has been used. False means that the disk is all but full."""
    free = _free(store.state)
    if free > 2 * RESERVE_BYTES:
        _fill_reserve(store.state)
    if free > 2 * ROOM_BYTES and _free_page_bytes(store) < ROOM_BYTES / 2:
        _claim_room(store)
    return free >= _FULL_BYTES and _size(store.state / "reserve") >= RESERVE_BYTES


def spend_reserve(store: Store) -> None:
    """After a failed write on a full disk, the file's space goes to the database."""
    if _free(store.state) < _FULL_BYTES:
        (store.state / "reserve").unlink(missing_ok=True)
        _claim_room(store)
        _fill_reserve(store.state)


def has_room_to_spare(store: Store) -> bool:
    """False once what is left is needed for labels and the ledger."""
    return _free(store.state) >= _FULL_BYTES or _free_page_bytes(store) > ROOM_BYTES / 3


def _claim_room(store: Store) -> None:
    """Write a large row and drop it. Neither the log nor the database shrinks after that."""
    db, page = store.db, store.value("PRAGMA page_size")
    for_log = _free(store.state) + _size(store.state / f"{FILE}-wal")
    size = int(min(ROOM_BYTES, 0.9 * for_log, 0.45 * (for_log + _free_page_bytes(store))))
    db.execute(f"PRAGMA wal_autocheckpoint = {max(size // page // 2, 1)}")
    with contextlib.suppress(sqlite3.OperationalError):  # Another writer took the space first.
        for script in (
            "DROP TABLE IF EXISTS ballast",
            f"BEGIN; CREATE TABLE ballast (zeros); INSERT INTO ballast VALUES (zeroblob({size}));"
            " COMMIT",
            "DROP TABLE ballast",
        ):
            with db:
                db.executescript(f"{script}; PRAGMA wal_checkpoint")


def _fill_reserve(state: Path) -> None:
    """With as much as there is room for."""
    if (lacking := RESERVE_BYTES - _size(state / "reserve")) > 0:
        with contextlib.suppress(OSError), (state / "reserve").open("ab") as reserve:
            reserve.write(bytes(lacking))


def _free_page_bytes(store: Store) -> int:
    return int(store.value("PRAGMA freelist_count") * store.value("PRAGMA page_size"))


def _free(state: Path) -> int:
    return shutil.disk_usage(state).free


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
