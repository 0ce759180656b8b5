"""Labels that people give here, and their way to the station."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.core.terms import Label
from wildsift.hub.db import frames, questions, requests
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.species import count_uses
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Answer, new_id
from wildsift.mqtt.outbox import Outbox
from wildsift.mqtt.precedence import answer_in


class Given(Protocol):
    """A row of `labels`."""

    frame_id: int
    at: float
    answer: str
    state: str
    reason: str | None


def give(
    db: Database,
    frame: Frame,
    label: Label | None,
    species: Sequence[str],
    person: str,
    now: float,
) -> Answer:
    """Label a frame, correct its label, or with None withdraw it and ask again."""
    station, earlier = frame.station, frames.answers(db, frame.id)
    known = [answer.revision for answer in earlier]
    if question := questions.question_of(db, frame.id):
        known.append(question.recheck)
    if reported := answer_in(Record.model_validate_json(frame.record)):
        known.append(reported.revision)
    answer = Answer(
        id=new_id(),
        frame=frame.frame,
        label=label,
        revision=requests.next_revision(known, now),
        species=list(dict.fromkeys(species)) if label == "animal" else [],
        by=person,
        at=datetime.fromtimestamp(now, UTC),
    )

    outbox = Outbox(db, "down")
    outbox.remove(station, [old.id for old in earlier if old.id])
    outbox.put(station, answer)
    db.execute("UPDATE labels SET state = 'replaced' WHERE frame_id = ?", (frame.id,))
    db.execute(
        "INSERT INTO labels (id, frame_id, station, revision, at, answer)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (answer.id, frame.id, station, answer.revision, now, answer.payload.decode()),
    )
    count_uses(db, answer.species, 1)
    count_uses(db, earlier[0].species if earlier else [], -1)
    db.execute("UPDATE questions SET open = ? WHERE frame_id = ?", (label is None, frame.id))
    frames.refresh(db, frame)
    if frame.label == "person" != label:
        _fetch_erased(db, frame, person, now)
    return answer


def undo(db: Database, frame: Frame, answer_id: str, person: str, now: float) -> None:
    """Put back the label from before an answer, in its author's name, and ask again."""
    given = frames.answers(db, frame.id)
    if len(given) > 1 and given[1].id == answer_id and questions.is_open(db, frame.id):
        return  # Undone already, though the page may not have heard.
    if not given or given[0].id != answer_id:
        raise WildsiftError("This label has been changed since. Correct it under History.")
    before = given[1] if len(given) > 1 else None
    if before is None:
        # A label from elsewhere is known only until the station reports the new one.
        record = Record.model_validate_json(frame.record)
        if record.label and record.labelled_at != given[0].at:
            facts = record.model_dump(include={"frame", "label", "species"})
            before = Answer(**facts, by=record.labelled_by)
    if before and before.label:
        give(db, frame, before.label, before.species, before.by or person, now)
    else:
        give(db, frame, None, [], person, now)
    db.execute("UPDATE questions SET open = 1 WHERE frame_id = ?", (frame.id,))


def of_frame(db: Database, frame_id: int) -> list[Given]:
    query = "SELECT * FROM labels WHERE frame_id = ? ORDER BY revision DESC"
    return db.execute(query, (frame_id,)).fetchall()


def count_since(db: Database, since: float) -> Counter[str]:
    """By station."""
    query = "SELECT station, count(*) FROM labels WHERE at > ? GROUP BY station"
    return Counter(dict(map(tuple, db.execute(query, (since,)))))


def _fetch_erased(db: Database, frame: Frame, person: str, now: float) -> None:
    """A mistaken person label took the pictures of this frame and of its burst's questions."""
    erased = db.execute(
        "SELECT frames.* FROM frames LEFT JOIN questions ON frame_id = id"
        " WHERE frames.station = ? AND burst = ? AND (open OR id = ?)",
        (frame.station, frame.burst, frame.id),
    ).fetchall()
    for row in erased[:]:
        question = questions.question_of(db, row.id)
        if usual := question and frames.find(db, frame.station, question.comparison or ""):
            erased.append(usual)
    erased = list({row.id: row for row in erased}.values())
    requests.fetch(db, erased, "preview", person, now)
