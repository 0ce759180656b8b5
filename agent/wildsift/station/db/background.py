"""The background history: recent frames' features (`sights`) and scene states (`scenes.note`)."""

import json

from wildsift.core.boxes import Box
from wildsift.core.terms import Light
from wildsift.station.db.store import Store


def add(store: Store, n: int, camera: str, light: Light, features: bytes) -> None:
    store.write("REPLACE INTO scenes VALUES (NULL, ?, ?, ?, NULL)", n, camera, light)
    store.write("REPLACE INTO sights VALUES (?, ?)", n, features)


def features(store: Store, n: int) -> bytes:
    return bytes(store.value("SELECT sight FROM sights WHERE n = ?", n))


def of_burst(store: Store, burst: int) -> list[tuple[int, Light]]:
    """The pictures that have features, by light and then by time."""
    return store.rows(
        "SELECT n, scenes.light FROM frames JOIN scenes USING (n) WHERE burst = ?"
        " AND clip IS NULL ORDER BY scenes.light, seconds, path",
        burst,
    )


def set_description(store: Store, n: int, boxes: list[Box], state: bytes | None) -> None:
    store.write("UPDATE frames SET boxes = ? WHERE n = ?", json.dumps(boxes), n)
    store.write("UPDATE scenes SET note = ? WHERE n = ?", state, n)


def states(
    store: Store, camera: str, light: Light, burst: int, count: int
) -> list[tuple[int, bytes]]:
    """The newest frames outside this burst that have a state, oldest first."""
    return store.rows(
        "SELECT n, note FROM scenes JOIN frames USING (n) WHERE scenes.camera = ?"
        " AND scenes.light = ? AND note IS NOT NULL AND burst != ? ORDER BY turn DESC LIMIT ?",
        *(camera, light, burst, count),
    )[::-1]


def prune(store: Store, camera: str, light: Light, recent: int, with_state: int) -> None:
    """Keep so many of the newest frames, so many that have a state, and all open bursts."""
    newest = "SELECT turn FROM scenes WHERE camera = ?1 AND light = ?2 {} ORDER BY turn DESC"
    store.write(
        "DELETE FROM scenes WHERE camera = ?1 AND light = ?2"
        f" AND turn NOT IN ({newest.format('')} LIMIT {recent})"
        f" AND turn NOT IN ({newest.format('AND note IS NOT NULL')} LIMIT {with_state})"
        " AND NOT EXISTS (SELECT 1 FROM frames JOIN open_bursts USING (burst)"
        " WHERE frames.n = scenes.n)",
        *(camera, light),
    )
