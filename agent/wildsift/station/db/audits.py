"""The two lists that audits draw from, and each draw. Both lists grow only at their end."""

from typing import Literal, Protocol

from wildsift.core.terms import Label, Light
from wildsift.station.db.store import Store

List = Literal["bursts", "discards"]

_LISTS: dict[List, str] = {
    "bursts": "frames INDEXED BY frames_leading WHERE n = burst AND camera = ?1 AND light = ?2",
    "discards": "discards WHERE camera = ?1 AND light = ?2",
}


class Draw(Protocol):
    list: List
    population: int  # The length of that list. All counts are as of the draw.
    drawn_at: float
    bursts: int
    discards: int
    discarded_bursts: int
    longest_burst: int
    burst: int
    label: Label | None  # A withheld frame cannot be asked about, and counts as a person.


def draws(store: Store, camera: str, light: Light | None) -> list[Draw]:
    return store.rows(
        "SELECT audits.*, iif(list = 'bursts', bursts, discards) AS population, burst,"
        " coalesce(label, iif(withheld, 'person', NULL)) AS label"
        " FROM audits CROSS JOIN frames USING (n) LEFT JOIN labels ON frame = id"
        " WHERE audits.camera = ? AND audits.light = ? ORDER BY turn",
        *(camera, light),
    )


def other_questions(store: Store, camera: str, light: Light | None, since: float) -> int:
    count: int = store.value(
        "SELECT count(*) FROM questions JOIN frames USING (n) WHERE questions.camera = ?"
        " AND light = ? AND asked_at > ? AND n NOT IN (SELECT n FROM audits)",
        *(camera, light, since),
    )
    return count


def lengths(store: Store, camera: str, light: Light | None) -> dict[List, int]:
    return {
        name: store.value(f"SELECT count(*) FROM {rows}", camera, light)
        for name, rows in _LISTS.items()
    }


def member(store: Store, camera: str, light: Light | None, name: List, place: int) -> int:
    order = "n" if name == "bursts" else "turn"
    query = f"SELECT n FROM {_LISTS[name]} ORDER BY {order} LIMIT 1 OFFSET ?3"
    return int(store.value(query, camera, light, place))


def add(store: Store, camera: str, light: Light | None, name: List, n: int, chance: float) -> None:
    store.write(
        "INSERT INTO audits SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, (SELECT label IS NULL AND"
        " verdict = 'empty' FROM frames LEFT JOIN labels ON frame = id WHERE n = ?4), ?7, ?8,"
        " count(*), coalesce(max(length), 0) FROM (SELECT count(*) AS length FROM frames"
        f" WHERE n IN (SELECT n FROM {_LISTS['discards']}) GROUP BY burst)",
        *(camera, light, name, n, chance, store.clock(), *lengths(store, camera, light).values()),
    )


def animal_bursts(store: Store, camera: str, light: Light | None, until: float) -> int:
    """Those that any label names, of the frames seen by then."""
    count: int = store.value(
        "SELECT count(DISTINCT burst) FROM labels CROSS JOIN frames ON id = frame WHERE camera = ?"
        " AND light = ? AND label NOT IN ('empty', 'unsure') AND seen <= ?",
        *(camera, light, until),
    )
    return count
