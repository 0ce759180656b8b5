"""A visit as the naming page shows it, and which visits are on offer."""

import hashlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from wildsift.core import finding
from wildsift.core.records import Naming, Record
from wildsift.hub.db import frames, media, requests, species, stations, visits
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.labelling import cards

CHOICES = 9  # One for each number key.
MAX_FRAMES = 12
_MAX_PASSED_OVER = 500  # Visits whose pictures cannot be had, before the search gives up.


def offers(db: Database, station: str | None, go_on: bool, now: float) -> Iterator[Frame]:
    """The stations' questions and then, to `go_on`, all that no person has named."""
    asked = visits.asked(db, station, now)
    rest = islice(visits.unconfirmed(db, station, now), _MAX_PASSED_OVER) if go_on else ()
    for frame in chain(asked, (best_frames(db, one)[0] for one in rest)):
        if is_pictured(db, frame) or (go_on and _can_be_fetched(db, frame, now)):
            yield frame


def best_frames(db: Database, frame: Frame) -> list[Frame]:
    """Those of its burst that are likeliest to show the animal, first."""

    def rank(row: Frame) -> tuple[bool, bool, float]:
        p_animal = Record.model_validate_json(row.record).p_animal or 0
        return not row.animal, not is_pictured(db, row), -p_animal

    return sorted(frames.of_burst(db, frame.station, frame.burst), key=rank)[:MAX_FRAMES]


def is_pictured(db: Database, frame: Frame) -> bool:
    return "preview" in media.parts(db, frame.id)


def card(db: Database, frame: Frame, now: float) -> dict[str, Any]:
    """It holds nothing that tells the model's own guess from the other choices."""
    record = frames.record_of(db, frame)
    shown = [frame, *(row for row in best_frames(db, frame) if row.id != frame.id)][:MAX_FRAMES]
    return tile(db, frame, now) | {
        "medium": record.medium,
        "frames": [_picture(db, row, now) for row in shown],
        "suggestions": _choices(db, frame, record),
        "named": naming_words(db, record.naming),
    }


def tile(db: Database, frame: Frame, now: float) -> dict[str, Any]:
    return {
        "key": cards.key(frame),
        "visit": visit_key(frame),
        "stamp": stamp(db, frame),
        "where": f"{frame.station} · {frame.camera}",
        "taken": cards.when(Record.model_validate_json(frame.record)),
        "frames": [_picture(db, frame, now)],
    }


def visit_key(frame: Frame) -> str:
    return f"{frame.station}/{frame.burst}"


def stamp(db: Database, frame: Frame) -> str:
    """Stands for what people have said of the visit."""
    naming = frames.record_of(db, frame).naming
    said = (naming.species, naming.count) if naming and naming.named_by == "person" else None
    return hashlib.sha256(repr((frame.frame, said, bool(frame.private))).encode()).hexdigest()[:16]


def check_unchanged(db: Database, frame: Frame, drawn: str | None) -> None:
    if drawn not in (None, present := stamp(db, frame)):
        said = naming_words(db, frames.record_of(db, frame).naming)
        change = f"was named {said}" if said else "has changed"
        raise cards.LabelChangedError(f"Since this page showed it, the visit {change}.", present)


def naming_words(db: Database, naming: Naming | None) -> str | None:
    """What a person has said, if anything."""
    if not naming or naming.named_by != "person":
        return None
    names = ", ".join(species.common_name(db, name) for name in naming.species)
    count = f" ({naming.count})" if naming.count else ""
    return f"{names or 'unknown animal'}{count}" + (f" by {naming.by}" if naming.by else "")


def _picture(db: Database, frame: Frame, now: float) -> dict[str, Any]:
    parts, record = media.parts(db, frame.id), Record.model_validate_json(frame.record)
    fetch = requests.fetches(db, frame.id, now).get("preview", requests.Fetching(False))
    urls = {part: cards.media_url(frame.station, frame.frame, part) for part in parts}
    return {
        "key": cards.key(frame),
        "stamp": cards.stamp(db, frame),
        "preview": urls.get("preview"),
        "crop": urls.get("crop"),
        "box": record.boxes[0][:4] if record.boxes else None,
        "coming": fetch.coming and "preview" not in parts,
        "refusal": "It shows a person." if frame.private else fetch.refusal,
    }


def _choices(db: Database, frame: Frame, record: Record) -> list[tuple[str, str | None]]:
    """The likeliest species, in alphabetical order, so that each tends to keep its key."""
    question = visits.question_of(db, frame)
    likely = [*finding.find(record, []).species, *(question.suggestions if question else ())]
    usual = visits.usual_species(db, CHOICES)
    names = list(dict.fromkeys(species.current(db, name) for name in [*likely, *usual]))[:CHOICES]
    titles = {name: species.common_name(db, name) for name in names}
    ordered = sorted(names, key=lambda name: titles[name].casefold())
    return [(name, None if titles[name] == name else titles[name]) for name in ordered]


def _can_be_fetched(db: Database, frame: Frame, now: float) -> bool:
    fetch = requests.fetches(db, frame.id, now).get("preview")
    here = Record.model_validate_json(frame.record).place in ("folder", "quarantine")
    return here and bool(stations.get(db, frame.station).online) and not (fetch and fetch.refusal)
