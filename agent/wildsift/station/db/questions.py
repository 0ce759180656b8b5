"""The questions that were asked, and the frames that can still be asked about."""

import json
from collections.abc import Collection, Sequence
from typing import Protocol

from wildsift.core.terms import Light
from wildsift.station.db.frames import Frame
from wildsift.station.db.labels import WITH_PERSON
from wildsift.station.db.store import Store


class Asked(Protocol):
    id: str
    n: int
    asked_at: float
    value: float
    recheck: int | None


class Counts(Protocol):
    """Of one camera's questions. Those about species count for no light."""

    today: int
    today_in_light: int
    open: int
    fresh_in_light: int


class Candidate(Protocol):
    n: int
    burst: int
    vector: bytes


def add(store: Store, id_: str, frame: Frame, value: float, recheck: int | None) -> None:
    store.write(
        "INSERT INTO questions (id, n, camera, asked_at, value, recheck) VALUES (?, ?, ?, ?, ?, ?)",
        *(id_, frame.n, frame.camera, store.clock(), value, recheck),
    )


def close(store: Store, n: int) -> list[str]:
    """Gives the ids of the frame's questions that were open."""
    closed = store.rows("UPDATE questions SET open = 0 WHERE n = ? AND open RETURNING id", n)
    return [question.id for question in closed]


def acknowledged_after(store: Store, serial: int) -> list[Asked]:
    return store.rows("SELECT * FROM questions WHERE open AND acknowledged > ?", serial)


def open_since(store: Store, time: float) -> list[Frame]:
    query = "SELECT frames.* FROM questions JOIN frames USING (n) WHERE open AND asked_at <= ?"
    return store.rows(query, time)


def open_bursts(store: Store) -> set[int]:
    rows = store.rows("SELECT burst FROM questions CROSS JOIN frames USING (n) WHERE open")
    return {row.burst for row in rows}


def of_frame(store: Store, n: int) -> tuple[bool, bool]:
    """Whether it has an open question, and whether its label was ever asked about again."""
    row = store.row("SELECT max(open), count(recheck) FROM questions WHERE n = ?", n)
    return bool(row[0]), bool(row[1])


def count(store: Store, camera: str, light: Light | None, day: float, fresh: float) -> Counts:
    """`day` and `fresh` are the times from which a question counts as today's, and as fresh."""
    counts: Counts = store.row(
        "SELECT total(asked_at > ?1) AS today, total(open) AS open,"
        " total(asked_at > ?1 AND light IS ?4) AS today_in_light,"
        " total(open AND asked_at > ?2 AND light IS ?4) AS fresh_in_light"
        " FROM (SELECT asked_at, open, light FROM questions CROSS JOIN frames USING (n)"
        " WHERE questions.camera = ?3 AND (open OR asked_at > ?1)"
        " UNION ALL SELECT asked_at, open, 'any' FROM visit_questions WHERE camera = ?3)",
        *(day, fresh, camera, light),
    )
    return counts


def embedded(store: Store, camera: str, light: Light | None, detected: bool = False) -> list[int]:
    """The frames that have a vector and, with `detected`, a detection too."""
    rows = (
        "vectors JOIN frames USING (n) WHERE detections NOTNULL AND"
        if detected
        else "vectors WHERE"
    )
    query = f"SELECT json_group_array(n) FROM {rows} vectors.camera = ? AND vectors.light IS ?"
    return sorted(json.loads(store.value(query, camera, light)))


def candidates(store: Store, numbers: Sequence[int]) -> list[Candidate]:
    """Those of these frames that can be shown and were never asked or labelled, newest first."""
    return store.rows(
        "SELECT n, burst, vector FROM vectors CROSS JOIN frames USING (n)"
        " WHERE n IN (SELECT value FROM json_each(?)) AND place IN ('folder', 'quarantine')"
        f" AND flaw IS NULL AND NOT {WITH_PERSON} AND n NOT IN (SELECT n FROM questions)"
        " AND id NOT IN (SELECT frame FROM labels) ORDER BY n DESC",
        json.dumps(numbers),
    )


def pending(
    store: Store, cameras: Sequence[str], light: Light | None, learnt: Collection[int], most: int
) -> list[Candidate]:
    """The newest frames that wait for an answer, or whose answer taught nothing."""
    return store.rows(
        "SELECT n, burst, vector FROM vectors JOIN frames USING (n)"
        f" WHERE vectors.camera IN ({','.join('?' * len(cameras))}) AND vectors.light IS ?"
        " AND n IN (SELECT n FROM questions WHERE open UNION SELECT n FROM labels"
        " CROSS JOIN frames ON id = frame WHERE label IS NOT NULL)"
        " AND n NOT IN (SELECT value FROM json_each(?)) ORDER BY n DESC LIMIT ?",
        *(*cameras, light, json.dumps(list(learnt)), most),
    )


def was_asked(store: Store, n: int) -> bool:
    return bool(store.row("SELECT 1 FROM questions WHERE n = ?", n))
