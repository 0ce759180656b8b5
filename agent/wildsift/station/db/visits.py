"""Visits, people's answers about their species, and what the rest of the fleet has named."""

import json
from collections.abc import Sequence
from typing import Protocol

from wildsift.core.records import Naming
from wildsift.mqtt.messages import VisitAnswer
from wildsift.station.db.store import Store

_BY_PERSON = "json_extract(naming, '$.named_by') IS 'person'"
# Asking for a species would give away the model's guess in a burst that an audit asks about.
_FREE = (
    "burst NOT IN (SELECT burst FROM frames WHERE n IN"
    " (SELECT n FROM visit_questions UNION SELECT n FROM questions JOIN audits USING (n)"
    " WHERE open))"
)


class Visit(Protocol):
    """A row of `visits`."""

    burst: int
    camera: str
    frames: str
    embedder: str | None
    vector: str | None
    naming: str


class Example(Protocol):
    source: str  # The camera or station that saw it.
    species: str
    vector: str


class Asked(Protocol):
    id: str
    n: int


class Counts(Protocol):
    """Of one camera's questions about species."""

    ever: int
    today: int
    open: int
    fresh: int
    checks_today: int


def naming_of(visit: Visit) -> Naming:
    return Naming.model_validate_json(visit.naming)


def frames_of(visit: Visit) -> list[int]:
    return list(json.loads(visit.frames))


def take_due(store: Store) -> int | None:
    """The burst that changed last, of those that have their verdicts."""
    burst: int | None = store.value(
        "SELECT burst FROM visits_due WHERE burst NOT IN (SELECT burst FROM open_bursts)"
        " AND burst NOT IN unsettled ORDER BY turn DESC LIMIT 1"
    )
    if burst is not None:
        store.write("DELETE FROM visits_due WHERE burst = ?", burst)
    return burst


def any_due(store: Store) -> bool:
    query = "SELECT 1 FROM visits_due WHERE burst NOT IN (SELECT burst FROM open_bursts)"
    return bool(store.row(query))


def files_wait(store: Store, more_than: int) -> bool:
    return bool(store.row("SELECT 1 FROM files WHERE due IS NOT NULL LIMIT 1 OFFSET ?", more_than))


def look_again(store: Store, embedder: str) -> None:
    """At those that another second look has seen, or none."""
    store.write(
        "INSERT OR IGNORE INTO visits_due (burst) SELECT burst FROM visits"
        " WHERE embedder IS NOT ? ORDER BY burst",
        embedder,
    )


def find(store: Store, burst: int) -> Visit | None:
    visit: Visit | None = store.row("SELECT * FROM visits WHERE burst = ?", burst)
    return visit


def example_frames(store: Store, burst: int) -> list[int]:
    """Those that the vector of this visit is made of, if a person has named it."""
    query = f"SELECT frames FROM visits WHERE burst = ? AND vector NOTNULL AND {_BY_PERSON}"
    return list(json.loads(store.value(query, burst) or "[]"))


def put(
    store: Store,
    burst: int,
    camera: str,
    frames: Sequence[int],
    embedder: str | None,
    vector: str | None,
    naming: Naming,
) -> None:
    text = naming.model_dump_json(exclude_defaults=True)
    row = burst, camera, json.dumps(frames), embedder, vector, text
    store.write("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?)", *row)


def remove(store: Store, burst: int) -> None:
    store.write("DELETE FROM visits WHERE burst = ?", burst)


def set_naming(store: Store, burst: int, naming: Naming) -> None:
    text = naming.model_dump_json(exclude_defaults=True)
    store.write("UPDATE visits SET naming = ? WHERE burst = ?", text, burst)


def report(store: Store, burst: int, only_animals: bool = False) -> None:
    store.write(
        "UPDATE frames SET unreported = 1 WHERE burst = ?"
        " AND (NOT ? OR p_animal > 0.5 OR id IN (SELECT frame FROM labels))",
        *(burst, only_animals),
    )


def unnamed(store: Store, embedder: str, below: int, most: int) -> list[Visit]:
    """Newest first, those before burst `below` that have a vector and no person's answer."""
    return store.rows(
        f"SELECT * FROM visits WHERE burst < ? AND embedder = ? AND NOT {_BY_PERSON}"
        " ORDER BY burst DESC LIMIT ?",
        *(below, embedder, most),
    )


def answer_for(store: Store, burst: int) -> VisitAnswer | None:
    text = store.value(
        "SELECT answer FROM frames CROSS JOIN namings ON frame = id WHERE burst = ?"
        " ORDER BY revision DESC",
        burst,
    )
    return VisitAnswer.model_validate_json(text) if text else None


def save_answer(store: Store, answer: VisitAnswer, burst: int | None) -> None:
    """Answers come twice, late and out of order. `burst` is None for a frame yet to come."""
    same = "(frame = ?1 OR frame IN (SELECT id FROM frames WHERE burst = ?2))"
    known = store.value(f"SELECT max(revision) FROM namings WHERE {same}", answer.frame, burst)
    if answer.revision > (known or 0):
        store.write(f"DELETE FROM namings WHERE {same}", answer.frame, burst)
        row = answer.frame, answer.revision, answer.species is not None, answer.payload.decode()
        store.write("INSERT INTO namings VALUES (?, ?, ?, ?)", *row)


def examples(store: Store, embedder: str) -> list[Example]:
    """The fleet's and then this station's own, each oldest first. Each has one species."""
    theirs = "SELECT station AS source, species, vector FROM examples WHERE embedder = ?"
    ours = (
        "SELECT camera AS source, min(key) AS species, vector"
        f" FROM visits, json_each(naming, '$.species') WHERE embedder = ? AND {_BY_PERSON}"
        " GROUP BY burst HAVING count(*) = 1 ORDER BY burst"
    )
    return store.rows(f"{theirs} ORDER BY rowid", embedder) + store.rows(ours, embedder)


def save_example(
    store: Store, key: tuple[str, str], embedder: str, species: str | None, vector: str | None
) -> None:
    """`key` is its station and frame. Without a species it is withdrawn."""
    store.write("DELETE FROM examples WHERE station = ? AND frame = ?", *key)
    if species and vector:
        store.write("INSERT INTO examples VALUES (?, ?, ?, ?, ?)", *key, embedder, species, vector)


def renames(store: Store) -> dict[str, str]:
    return dict(map(tuple, store.rows("SELECT old, new FROM renames")))


def save_renames(store: Store, names: dict[str, str]) -> None:
    store.db.executemany("REPLACE INTO renames VALUES (?, ?)", names.items())


def cameras(store: Store) -> list[str]:
    return [camera for (camera,) in store.rows("SELECT DISTINCT camera FROM visits")]


def askable(store: Store, camera: str, embedder: str) -> list[int]:
    """The bursts, oldest first, that no person has named or been asked about."""
    rows = store.rows(
        f"SELECT burst FROM visits WHERE camera = ? AND embedder = ? AND NOT {_BY_PERSON}"
        f" AND {_FREE} ORDER BY burst",
        *(camera, embedder),
    )
    return [burst for (burst,) in rows]


def numbered(store: Store, bursts: Sequence[int]) -> list[Visit]:
    query = "SELECT * FROM visits WHERE burst IN (SELECT value FROM json_each(?))"
    return store.rows(query, json.dumps(bursts))


def pending(store: Store, embedder: str, most: int) -> list[Visit]:
    """The newest that wait for an answer, or whose answer taught nothing."""
    return store.rows(
        f"SELECT * FROM visits WHERE embedder = ? AND CASE WHEN {_BY_PERSON}"
        " THEN (SELECT count(*) FROM json_each(naming, '$.species')) != 1"
        " ELSE burst IN (SELECT burst FROM visit_questions CROSS JOIN frames USING (n) WHERE open)"
        " END ORDER BY burst DESC LIMIT ?",
        *(embedder, most),
    )


def add_question(store: Store, id_: str, n: int, camera: str, posted: bool, check: bool) -> None:
    """One that could not be posted is noted too, long ago, so that it is not picked again."""
    row = id_, n, camera, store.clock() if posted else float("-inf"), posted, check
    store.write("INSERT INTO visit_questions VALUES (?, ?, ?, ?, ?, ?)", *row)


def close_questions(store: Store, burst: int | None, asked_until: float) -> list[Asked]:
    """Those of this burst, and any that were asked by that time."""
    return store.rows(
        "UPDATE visit_questions SET open = 0 WHERE open AND (asked_at <= ?"
        " OR n IN (SELECT n FROM frames WHERE burst = ?)) RETURNING id, n",
        *(asked_until, burst),
    )


def count_questions(store: Store, camera: str, day: float, fresh: float) -> Counts:
    counts: Counts = store.row(
        "SELECT count(*) AS ever, total(asked_at > ?2) AS today, total(open) AS open,"
        " total(open AND asked_at > ?3) AS fresh, total(is_check AND asked_at > ?2) AS checks_today"
        " FROM visit_questions WHERE camera = ?1",
        *(camera, day, fresh),
    )
    return counts
