"""The label in force for each frame, and what the labels file has said."""

import json
from collections.abc import Iterator

from wildsift.mqtt.messages import Answer
from wildsift.mqtt.precedence import supersedes
from wildsift.station.db.store import Store, calendar_time

# Frames that may not be shown: a detector saw a person, or a label names one in their burst.
WITH_PERSON = (
    "(withheld OR burst IN"
    " (SELECT burst FROM labels CROSS JOIN frames ON id = frame WHERE label = 'person'))"
)


def find(store: Store, frame_id: str) -> Answer | None:
    row = store.row("SELECT label, revision, species FROM labels WHERE frame = ?", frame_id)
    facts = row and dict(row) | {"frame": frame_id, "species": json.loads(row.species)}
    return Answer.model_validate(facts) if facts else None


def save(store: Store, answer: Answer) -> bool:
    """Labels come twice, late and out of order. False if this one changes nothing."""
    if not supersedes(answer, old := find(store, answer.frame)):
        return False
    store.write(
        "REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?)",
        *(answer.frame, answer.label),
        old.revision if old and answer.revision is None else answer.revision,
        *(json.dumps(answer.species), answer.by),
        answer.at.isoformat() if answer.at else calendar_time(),
    )
    store.write("UPDATE frames SET unreported = 1 WHERE id = ?", answer.frame)
    return True


def embed_again(store: Store, burst: int) -> None:
    store.write("UPDATE frames SET embed = 1 WHERE burst = ? AND model NOTNULL", burst)


def shows_person(store: Store, n: int) -> bool:
    return bool(store.row(f"SELECT 1 FROM frames WHERE n = ? AND {WITH_PERSON}", n))


def note_file_row(store: Store, answer: Answer) -> bool:
    """False if the labels file said the same before, or this label is in force anyway."""
    said = answer.frame, answer.label, json.dumps(answer.species)
    same = "WHERE frame = ? AND label = ? AND species = ?"
    if store.row(f"SELECT 1 FROM file_labels {same}", *said):
        return False
    store.write("REPLACE INTO file_labels VALUES (?, ?, ?)", *said)
    return not store.row(f"SELECT 1 FROM labels {same}", *said)


def first_named(store: Store, path: str, frame_id: str | None = None) -> str | None:
    """The frame that this path first meant in the labels file: `frame_id`, if it is new."""
    if frame_id:
        store.write("INSERT OR IGNORE INTO first_named VALUES (?, ?)", path, frame_id)
    frame: str | None = store.value("SELECT frame FROM first_named WHERE path = ?", path)
    return frame


def named_paths(store: Store) -> Iterator[str]:
    return (path for (path,) in store.db.execute("SELECT path FROM first_named"))


def paths_away(store: Store, folder: int) -> Iterator[bytes]:
    """Of whole-file frames that have left the folder."""
    query = "SELECT path FROM frames WHERE place != 'folder' AND folder = ? AND start_s IS NULL"
    return (path for (path,) in store.db.execute(query, (folder,)))


def frames_named(store: Store, folder: int, path: bytes) -> list[str]:
    """The ids of all whole-file frames that have had this path, newest first."""
    query = (
        "SELECT id FROM frames INDEXED BY frames_path WHERE folder = ? AND path = ?"
        " AND start_s IS NULL ORDER BY n DESC"
    )
    return [row.id for row in store.rows(query, folder, path)]


def frame_in_file(store: Store, folder: int, path: bytes, size: int, mtime: float) -> str | None:
    frame: str | None = store.value(
        "SELECT frames.id FROM files JOIN frames ON frame = n WHERE start_s IS NULL"
        " AND (files.folder, files.path, files.size, mtime) = (?, ?, ?, ?)",
        *(folder, path, size, mtime),
    )
    return frame
