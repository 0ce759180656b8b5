"""Saved previews of asked and labelled frames, and the transfers that the hub has asked for."""

from typing import Protocol

from wildsift.station.db.frames import Frame
from wildsift.station.db.store import Store

_LOOK_BACK = 30


class Transfer(Frame, Protocol):
    original: bool  # Otherwise a preview.
    sent: int  # Bytes of the original.


def saved(store: Store, n: int) -> bytes | None:
    data: bytes | None = store.value("SELECT data FROM keepsakes WHERE n = ?", n)
    return data


def save(store: Store, n: int, data: bytes) -> None:
    store.write("REPLACE INTO keepsakes VALUES (?, ?)", n, data)


def newest_rows(store: Store) -> list[int | None]:
    """Changes whenever `unsaved` may have grown, and is far cheaper."""
    return [store.value(f"SELECT max(rowid) FROM {table}") for table in ("labels", "frames")]


def unsaved(store: Store) -> list[int]:
    rows = store.rows(
        "SELECT n FROM labels CROSS JOIN frames ON id = frame"
        " WHERE place IN ('folder', 'quarantine') AND n NOT IN (SELECT n FROM keepsakes)"
    )
    return [row.n for row in rows]


def comparisons(store: Store, frame: Frame) -> list[Frame]:
    """The other frames of its burst, then those just before it; each the emptiest first."""
    return store.rows(
        "SELECT * FROM frames WHERE (burst = ?1 OR n IN (SELECT n FROM frames WHERE camera = ?2"
        " AND seconds < ?3 ORDER BY seconds DESC LIMIT ?4)) AND n != ?5 AND light = ?6"
        " AND score IS NOT NULL AND flaw IS NULL AND place IN ('folder', 'quarantine')"
        " ORDER BY burst != ?1, score",
        *(frame.burst, frame.camera, frame.seconds, _LOOK_BACK, frame.n, frame.light),
    )


def add_transfer(store: Store, n: int, original: bool) -> None:
    store.write("INSERT OR IGNORE INTO transfers VALUES (?, ?, 0)", n, original)


def next_transfer(store: Store) -> Transfer | None:
    """After an upgrade, an open question's pictures wait for the box that its close-up shows."""
    transfer: Transfer | None = store.row(
        "SELECT frames.*, original, sent FROM transfers JOIN frames USING (n)"
        " WHERE original OR boxes NOTNULL OR n NOT IN (SELECT n FROM questions WHERE open)"
        " OR NOT (embed OR burst IN (SELECT burst FROM open_bursts))"
        " ORDER BY original, transfers.rowid LIMIT 1"
    )
    return transfer


def advance_transfer(store: Store, transfer: Transfer, sent: int | None) -> None:
    """None ends it."""
    key = transfer.n, transfer.original
    if sent is None:
        store.write("DELETE FROM transfers WHERE n = ? AND original = ?", *key)
    else:
        store.write("UPDATE transfers SET sent = ? WHERE n = ? AND original = ?", sent, *key)


def withdraw(store: Store, frame: Frame) -> None:
    """Stop sending a frame. Any comparison picture of its camera may show it, so those go too."""
    store.write("DELETE FROM transfers WHERE n = ?", frame.n)
    store.write(
        "DELETE FROM outbox WHERE instr(subject, ?) OR subject LIKE 'media/%/comparison' AND"
        " (SELECT camera FROM frames WHERE frames.id = substr(subject, 7, 64)) = ?",
        *(frame.id, frame.camera),
    )
