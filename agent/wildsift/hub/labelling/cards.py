"""A frame as the viewer shows it. A card holds nothing of the model's guess."""

from typing import Any

from wildsift.core import finding
from wildsift.core.records import Record
from wildsift.core.terms import Label, Medium
from wildsift.hub.db import frames, media, questions, requests, species
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.fleet import words
from wildsift.hub.traits import TRAITS

MAX_SUGGESTIONS = 12


def card(db: Database, frame: Frame, now: float) -> dict[str, Any]:
    record = Record.model_validate_json(frame.record)
    question = questions.question_of(db, frame.id)
    station, parts = frame.station, media.parts(db, frame.id)
    compared = question.comparison if question and "comparison" in parts else None
    comparisons = [
        {"title": "Same burst", "url": media_url(station, other, "preview")}
        for other in media.pictured_with(db, frame, 4)
        if other != compared
    ]
    if "comparison" in parts:
        source = frames.find(db, station, compared or "")
        title = "Another frame"
        if source:
            title = "Same burst" if source.burst == frame.burst else "Usual scene"
        comparisons.insert(
            0, {"title": title, "url": media_url(station, record.frame, "comparison")}
        )
    fetches = requests.fetches(db, frame.id, now)
    return {
        "key": key(frame),
        "burst": f"{station}/{frame.burst}",
        "station": station,
        "camera": record.camera,
        "file": record.file,
        "medium": record.medium,
        "taken": when(record),
        "private": bool(frame.private),
        "media": {part: media_url(station, record.frame, part) for part in parts},
        "comparisons": comparisons,
        "focus": question and question.focus,
        "suggestions": list(question.suggestions.items())[:MAX_SUGGESTIONS] if question else [],
        "fetches": {part: fetch._asdict() for part, fetch in fetches.items()},
        "size": words.size(record.size) if record.size else None,
        "progress": media.progress(db, frame.id),
    }


def key(frame: Frame) -> str:
    return f"{frame.station}/{frame.frame}"


def media_url(station: str, frame: str, part: str) -> str:
    return f"/media/{station}/{frame}/{part}"


def when(record: Record) -> str:
    into = "" if record.start_s is None else f", {words.position(record.start_s)} in"
    return words.moment(record.taken) + into


def label_words(db: Database, medium: Medium, label: Label | None, names: list[str]) -> str:
    if names:
        return ", ".join(species.common_name(db, name) for name in names)
    return TRAITS[medium].label_names.get(label, label.capitalize()) if label else "Withdrawn"


def guess(db: Database, frame: Frame) -> str | None:
    """In words, unless a question in its burst is open."""
    record = Record.model_validate_json(frame.record)
    if frame.version == frames.UNREPORTED or questions.is_asked(db, frame):
        return None
    found = finding.guess(record)
    if found.species:
        best = sorted(found.species.items(), key=lambda item: -item[1])[:4]
        return ", ".join(f"{species.common_name(db, one)} ({words.percent(p)})" for one, p in best)
    if found.probability is not None:
        said = "empty" if found.observation == "empty" else "not empty"
        return f"{said} ({words.percent(found.probability)})"
    if found.observation == "unsure" and record.p_animal is not None:
        return f"unsure ({words.percent(record.p_animal)} not empty)"
    return found.observation if found.decided_by else None
