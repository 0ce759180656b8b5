"""A frame as the viewer shows it. A card holds nothing of the model's guess."""

import hashlib
from collections.abc import Sized
from typing import Any

from wildsift.core import finding, words
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.terms import Label, Medium
from wildsift.hub.db import frames, media, privacy, questions, requests, species
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.mqtt.messages import Question
from wildsift.system.folders import is_clip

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
        if compared == frame.frame:
            title = "More of this clip"
        elif source:
            title = "Same burst" if source.burst == frame.burst else "Usual scene"
        comparisons.insert(
            0, {"title": title, "url": media_url(station, record.frame, "comparison")}
        )
    elif question and not frame.private:  # A person label, since undone, erased that part.
        source = frames.find(db, station, question.comparison or "")
        if source and source.burst != frame.burst and "preview" in media.parts(db, source.id):
            url = media_url(station, source.frame, "preview")
            comparisons.insert(0, {"title": "Usual scene", "url": url})
    fetches = requests.fetches(db, frame.id, now)
    return {
        "key": key(frame),
        "stamp": stamp(db, frame),
        "burst": f"{station}/{frame.burst}",
        "station": station,
        "camera": record.camera,
        "file": record.file,
        "medium": record.medium,
        "video": is_clip(record.file),  # A question may come before its record.
        "taken": when(record),
        "private": bool(frame.private),
        "covered": privacy.is_covered(db, frame.id),
        "media": {part: media_url(station, record.frame, part) for part in parts},
        "comparisons": comparisons,
        "focus": question and question.focus,
        "suggestions": list(question.suggestions.items())[:MAX_SUGGESTIONS] if question else [],
        "fetches": {part: fetch._asdict() for part, fetch in fetches.items()},
        "awaits_parts": "preview" in fetches and _lacks_parts(question, parts, comparisons),
        "size": words.size(record.size) if record.size else None,
        "progress": media.progress(db, frame.id),
    }


def _lacks_parts(question: Question | None, parts: list[str], comparisons: Sized) -> bool:
    here = {*parts, "comparison"} if comparisons else set(parts)
    return bool(question and not here >= set(question.parts))


class LabelChangedError(WildsiftError):
    """Sent with the new stamp, so that the person can choose to overrule it."""

    def __init__(self, message: str, stamp: str) -> None:
        super().__init__(message)
        self.stamp = stamp


def stamp(db: Database, frame: Frame) -> str:
    """Stands for the label in force without telling it."""
    record = frames.record_of(db, frame)
    facts = frame.frame, record.label, sorted(record.species), bool(frame.private)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def check_unchanged(db: Database, frame: Frame, drawn: str | None) -> None:
    """Refuse an answer from a page that was drawn before the frame got its present label."""
    if drawn in (None, present := stamp(db, frame)):
        return
    record = frames.record_of(db, frame)
    if record.label:
        said = label_words(db, frame.medium, record.label, record.species)
        change = f"was labelled {said} by {record.labelled_by or 'someone else'}"
    else:
        change = (
            "turned out to be of a person's burst" if frame.private else "had a label withdrawn"
        )
    raise LabelChangedError(f"Since this page showed it, {record.file} {change}.", present)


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
    if record.detected:
        return f"a {record.detected}"
    if found.probability is not None:
        said = "empty" if found.observation == "empty" else "not empty"
        return f"{said} ({words.percent(found.probability)})"
    if found.observation == "unsure" and record.p_animal is not None:
        return f"unsure ({words.percent(record.p_animal)} not empty)"
    return found.observation if found.decided_by else None
