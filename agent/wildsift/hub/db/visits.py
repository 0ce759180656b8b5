"""Visits: the questions about their species, people's answers, and what is left to name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from wildsift.core.errors import WildsiftError
from wildsift.core.records import Record
from wildsift.hub.db import frames, questions, requests, species
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import VisitAnswer, VisitQuestion, new_id
from wildsift.mqtt.outbox import Outbox

_MAY_SHOW = """NOT f.private AND (:station IS NULL OR f.station = :station)
    AND f.station NOT IN (SELECT name FROM stations WHERE revoked)"""
_ASKED = f"""visit_questions v CROSS JOIN frames f ON f.id = v.frame_id
    WHERE v.expires > :now AND f.id IN (SELECT frame_id FROM unconfirmed) AND {_MAY_SHOW}"""
# Any open question may be an audit or a check, whose answer its visit would give away.
_UNASKED = f"""unconfirmed u CROSS JOIN frames f ON f.id = u.frame_id WHERE {_MAY_SHOW}
    AND NOT EXISTS (SELECT 1 FROM frames g CROSS JOIN questions q ON q.frame_id = g.id
        WHERE g.station = f.station AND g.burst = f.burst AND q.open)
    AND NOT EXISTS (SELECT 1 FROM frames g CROSS JOIN visit_questions v ON v.frame_id = g.id
        WHERE g.station = f.station AND g.burst = f.burst AND v.expires > :now)"""


class Checks(NamedTuple):
    """Random visits that the model had given one species, as people then named them."""

    right: int
    answered: int


def put_question(db: Database, station: str, question: VisitQuestion, now: float) -> None:
    frame = questions.put_frame(db, station, question)
    text = question.model_dump_json(exclude_defaults=True)
    db.execute("DELETE FROM visit_questions WHERE frame_id = ?", (frame.id,))
    db.execute(
        "INSERT INTO visit_questions VALUES (?, ?, ?, ?, ?, ?)",
        (frame.id, station, question.value, questions.expiry(question, now), question.check, text),
    )


def question_of(db: Database, frame: Frame) -> VisitQuestion | None:
    query = "SELECT question FROM visit_questions WHERE frame_id = ?"
    row = db.execute(query, (frame.id,)).fetchone()
    return VisitQuestion.model_validate_json(row.question) if row else None


def asked(db: Database, station: str | None, now: float) -> list[Frame]:
    """The frames of the open questions, the most valuable first."""
    query = f"SELECT f.* FROM {_ASKED} ORDER BY v.value DESC"
    return db.execute(query, {"station": station, "now": now}).fetchall()


def under_check(db: Database, now: float) -> set[tuple[str, str]]:
    """The station and burst of each open random check, which must be answered blind."""
    query = f"SELECT f.station, f.burst FROM {_ASKED} AND guess NOT NULL"
    return set(map(tuple, db.execute(query, {"station": None, "now": now})))


def count_asked(db: Database, now: float) -> int:
    query = f"SELECT count(*) FROM {_ASKED}"
    return int(db.execute(query, {"station": None, "now": now}).fetchone()[0])


def unconfirmed(
    db: Database, station: str | None, now: float, named: str | None = None
) -> Iterator[Frame]:
    """A frame of each visit that is not asked about: the unknown first, then the least sure.

    With `named`, those that the model gave this species, the surest first.
    """
    order = "AND u.species = :named ORDER BY u.probability DESC" if named else ""
    rows = db.execute(
        f"SELECT f.* FROM {_UNASKED} {order or 'ORDER BY u.probability'}, u.frame_id DESC",
        {"station": station, "now": now, "named": named},
    )
    seen = set()
    for row in rows:
        if (visit := (row.station, row.burst)) not in seen:
            seen.add(visit)
            yield row


def count_unconfirmed(db: Database) -> dict[str | None, int]:
    """Visits by the model's species, which is None for an unknown animal."""
    query = "SELECT species, count(DISTINCT visit) FROM unconfirmed GROUP BY species"
    return dict(map(tuple, db.execute(query)))


def usual_species(db: Database, most: int) -> list[str]:
    """Those of the latest named visits, the commonest first, and then those on a person's list."""
    rows = db.execute(
        "SELECT name FROM species LEFT JOIN (SELECT coalesce(new, given) AS name, count(*) AS named"
        " FROM (SELECT value AS given FROM (SELECT answer FROM namings ORDER BY rowid DESC"
        " LIMIT 500), json_each(answer, '$.species') UNION ALL SELECT species FROM examples)"
        " LEFT JOIN renames ON old = given GROUP BY 1) USING (name)"
        " WHERE named OR listed ORDER BY named DESC, name LIMIT ?",
        (most,),
    )
    return [name for (name,) in rows]


def name(
    db: Database,
    frame: Frame,
    names: Sequence[str] | None,
    count: int | None,
    person: str,
    now: float,
) -> VisitAnswer:
    """Name the frame's visit. No names mean that the person cannot tell, and None withdraws."""
    earlier = frames.visit_answers(db, frame)
    reported = Record.model_validate_json(frame.record).naming
    known = [*(answer.revision for answer in earlier), reported.revision if reported else None]
    answer = VisitAnswer(
        id=new_id(),
        frame=frame.frame,
        species=None if names is None else list(dict.fromkeys(names)),
        count=count,
        revision=requests.next_revision(known, now),
        by=person,
        at=datetime.fromtimestamp(now, UTC),
    )
    outbox = Outbox(db, "down")
    outbox.remove(frame.station, [old.id for old in earlier if old.id])
    outbox.put(frame.station, answer)
    row = frame.id, answer.revision, answer.payload.decode()
    db.execute("INSERT INTO namings VALUES (?, ?, ?)", row)
    species.count_uses(db, answer.species or [], 1)
    species.count_uses(db, (earlier[0].species or []) if earlier else [], -1)
    frames.count_burst(db, frame.station, frame.burst)
    return answer


def undo(db: Database, frame: Frame, answer_id: str, person: str, now: float) -> None:
    """Put back the answer from before, in its author's name."""
    given = frames.visit_answers(db, frame)
    if not given or given[0].id != answer_id:
        raise WildsiftError("This visit has been named again since.")
    if len(given) > 1:
        name(db, frame, given[1].species, given[1].count, given[1].by or person, now)
    else:
        name(db, frame, None, None, person, now)


def send_if_lacking(db: Database, frame: Frame, record: Record) -> None:
    """The record shows whether the station, which may be restored from a backup, has the answer."""
    outbox = Outbox(db, "down")
    for answer in frames.visit_answers(db, frame)[:1]:
        lacks = answer.revision > (record.naming.revision if record.naming else 0)
        if lacks and not outbox.holds(frame.station, answer.id):
            outbox.put(frame.station, answer)


def recent(db: Database, most: int) -> list[Frame]:
    """A frame of each visit that was named here, the latest first."""
    return db.execute(
        "SELECT frames.* FROM (SELECT frame_id, revision FROM namings ORDER BY rowid DESC LIMIT ?)"
        " JOIN frames ON id = frame_id GROUP BY station, burst ORDER BY max(revision) DESC",
        (most,),
    ).fetchall()


def checks(db: Database) -> dict[str, Checks]:
    """By the model's species. A visit that the person could not name counts for nothing."""
    right, answered = Counter[str](), Counter[str]()
    query = "SELECT frames.*, guess FROM visit_questions JOIN frames ON id = frame_id"
    for row in db.execute(f"{query} WHERE guess NOT NULL").fetchall():
        naming, guess = frames.record_of(db, row).naming, species.current(db, row.guess)
        if row.label in ("empty", "person", "vehicle"):
            answered[guess] += 1
        elif naming and naming.named_by == "person" and naming.species:
            answered[guess] += 1
            right[guess] += guess in naming.species
    return {guess: Checks(right[guess], count) for guess, count in answered.items()}
