"""Where each frame's file is. Only these functions change a frame's `place`.

A file moves between "folder" and "quarantine", and only from quarantine to "deleted". It is "gone"
when something other than wildsift removed it, and may turn up again in either place.

`moving` is set before a file is touched and cleared after, so a crash leaves a note to go on from.
"""

from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store, calendar_time
from wildsift.system.folders import readable

# A recording's segments share its file, and only they have a start.
_SHARES_FILE = "n = :n OR (burst = :burst AND start_s IS NOT NULL)"


def begin_move(store: Store, frame: Frame, shelf: bytes) -> None:
    store.write("UPDATE frames SET moving = 1, shelf = ? WHERE n = ?", shelf, frame.n)


def resume_move(store: Store, frame: Frame) -> None:
    """Its file has turned up under the hidden name of a move that was cut short."""
    place = "quarantine" if frame.shelf else "folder"
    store.write("UPDATE frames SET place = ?, moving = 1 WHERE n = ?", place, frame.n)


def to_folder(store: Store, frame: Frame, folder: int, path: bytes) -> None:
    _update(store, frame, place="folder", folder=folder, path=path, shelf=None)


def to_quarantine(
    store: Store, frame: Frame, folder: int, path: bytes, shelf: bytes | None, since: float
) -> None:
    facts = {"folder": folder, "path": path, "shelf": shelf, "quarantined_at": since}
    _update(store, frame, place="quarantine", **facts)


def to_gone(store: Store, frame: Frame, shelf: bytes | None = None) -> None:
    """`shelf` is where it lay in quarantine, as that drive may come back."""
    _update(store, frame, place="gone", shelf=shelf)


def lose_quarantine(store: Store, folder: int) -> None:
    store.write(
        "UPDATE frames SET place = 'gone', shelf = NULL WHERE folder = ? AND place = 'quarantine'",
        folder,
    )


def to_deleted(store: Store, frame: Frame, reason: str) -> None:
    """Enter it in the ledger. Commit this before the file goes, and then `finish_deletion`."""
    store.write(
        "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(frame.id, frame.camera, readable(frame.path), frame.taken),
        *(calendar_time(), frame.score, frame.model, reason),
    )
    _update(store, frame, place="deleted", moving=True)


def finish_deletion(store: Store, frame: Frame) -> None:
    _update(store, frame, shelf=None)
    unlabelled = "NOT EXISTS (SELECT 1 FROM labels WHERE frame = ?)"
    store.write(f"DELETE FROM vectors WHERE n = ? AND {unlabelled}", frame.n, frame.id)


def _update(store: Store, frame: Frame, **columns: object) -> None:
    columns = {"moving": False} | columns
    changes = ", ".join(f"{column} = :{column}" for column in columns)
    values = columns | {"burst": frame.burst, "n": frame.n}
    store.db.execute(f"UPDATE frames SET {changes} WHERE {_SHARES_FILE}", values)
