"""A frame as the labelling desk shows it. A card holds nothing of the model's guess."""

import sqlite3
from typing import Any

from wildsift.core.finding import LIKELY
from wildsift.core.records import Record
from wildsift.hub.db import frames, media, questions, requests, species
from wildsift.hub.db.store import Database
from wildsift.hub.fleet import words

MAX_SUGGESTIONS = 12


def card(db: Database, frame: sqlite3.Row, now: float) -> dict[str, Any]:
    record = Record.model_validate_json(frame["record"])
    question = questions.question_of(db, frame["id"])
    station, parts = frame["station"], media.parts(db, frame["id"])
    others = db.execute(
        "SELECT frame FROM frames JOIN media ON frame_id = id AND part = 'preview'"
        " WHERE frames.station = ? AND burst = ? AND id != ? ORDER BY taken LIMIT 4",
        (station, frame["burst"], frame["id"]),
    )
    compared = question.comparison if question and "comparison" in parts else None
    comparisons = [
        {"title": "Same burst", "url": media_url(station, other, "preview")}
        for (other,) in others
        if other != compared
    ]
    if "comparison" in parts:
        source = frames.find(db, station, compared or "")
        title = "Another frame"
        if source:
            title = "Same burst" if source["burst"] == frame["burst"] else "Usual scene"
        comparisons.insert(
            0, {"title": title, "url": media_url(station, record.frame, "comparison")}
        )
    fetches = requests.fetches(db, frame["id"], now)
    return {
        "key": key(frame),
        "burst": f"{station}/{frame['burst']}",
        "station": station,
        "camera": record.camera,
        "file": record.file,
        "medium": record.medium,
        "taken": when(record),
        "private": bool(frame["private"]),
        "media": {part: media_url(station, record.frame, part) for part in parts},
        "comparisons": comparisons,
        "focus": question and question.focus,
        "suggestions": list(question.suggestions.items())[:MAX_SUGGESTIONS] if question else [],
        "fetches": {part: fetch._asdict() for part, fetch in fetches.items()},
        "size": words.size(record.size) if record.size else None,
        "progress": media.progress(db, frame["id"]),
    }


def key(frame: sqlite3.Row) -> str:
    return f"{frame['station']}/{frame['frame']}"


def media_url(station: str, frame: str, part: str) -> str:
    return f"/media/{station}/{frame}/{part}"


def when(record: Record) -> str:
    into = "" if record.start_s is None else f", {words.position(record.start_s)} in"
    return words.moment(record.taken) + into


def label_words(db: Database, medium: str, label: str | None, names: list[str]) -> str:
    if names:
        return ", ".join(species.common_name(db, name) for name in names)
    heard = {"empty": "No bird", "animal": "Unknown bird", "person": "Human voice"}
    if medium == "sound" and label in heard:
        return heard[label]
    return label.capitalize() if label else "Withdrawn"


def guess(db: Database, frame: sqlite3.Row) -> str | None:
    """In words, unless a question in its burst is open."""
    record = Record.model_validate_json(frame["record"])
    if frame["version"] == frames.UNREPORTED or questions.is_asked(db, frame):
        return None
    if record.medium == "sound":
        heard = sorted(record.detections.items(), key=lambda item: -item[1])[:4]
        names = [f"{species.common_name(db, name)} ({words.percent(p)})" for name, p in heard]
        return ", ".join(names) or "no bird"
    if (chance := record.p_animal) is None:
        return None
    if chance >= LIKELY:
        return f"not empty ({words.percent(chance)})"
    return f"empty ({words.percent(1 - chance)})"
