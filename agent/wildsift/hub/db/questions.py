"""Questions as stations send them: when each is open, and when it can be shown."""

from collections.abc import Collection

from wildsift.core.records import Record
from wildsift.core.terms import DAY
from wildsift.hub.db import frames, privacy
from wildsift.hub.db.schema import Frame
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.mqtt.messages import Question
from wildsift.mqtt.outbox import Outbox

DEFAULT_LIFE_S = 14 * DAY
WAIT_FOR_PARTS_S = 60.0  # A question shows without its crop or comparison after this long.


def put_frame(db: Database, station: str, question: Question) -> Frame:
    """A question may come before its frame's record."""
    facts = question.model_dump(include=set(Record.model_fields))
    frames.put(db, station, Record.model_validate(facts), frames.UNREPORTED)
    frame = frames.find(db, station, question.frame)
    assert frame is not None
    return frame


def expiry(question: Question, now: float) -> float:
    return now + (question.expires_in_s if question.expires_in_s > 0 else DEFAULT_LIFE_S)


def put(db: Database, station: str, question: Question, now: float) -> None:
    frame = put_frame(db, station, question)
    given = frames.answers(db, frame.id)
    if frame.label and question.recheck is None:
        if given:  # The answer is on its way, or the station has lost it.
            Outbox(db, "down").put(station, given[0])
        return
    if given and question.recheck is not None and question.recheck < (given[0].revision or 0):
        return

    db.execute("DELETE FROM questions WHERE frame_id = ?", (frame.id,))
    db.execute(
        "INSERT INTO questions VALUES (?, ?, 1, ?, NULL, ?, ?, ?)",
        (
            frame.id,
            station,
            question.value,
            expiry(question, now),
            question.comparison,
            question.model_dump_json(exclude_defaults=True),
        ),
    )
    if privacy.forbids(db, frame.id, "comparison"):
        privacy.erase_comparison(db, frame.id)
    update_readiness(db, frame.id, now)


def update_readiness(db: Database, frame_id: int, now: float) -> None:
    if (question := question_of(db, frame_id)) is None:
        return
    here = {
        part for (part,) in db.execute("SELECT part FROM media WHERE frame_id = ?", (frame_id,))
    }
    ready = None
    if TRAITS[question.medium].shown in here:
        ready = 0.0 if here >= set(question.parts) else now + WAIT_FOR_PARTS_S
    db.execute("UPDATE questions SET ready = ? WHERE frame_id = ?", (ready, frame_id))


def pass_time(db: Database, now: float) -> None:
    db.execute("UPDATE questions SET ready = 0 WHERE ready > 0 AND ready <= ?", (now,))
    db.execute("UPDATE questions SET open = 0 WHERE open AND expires < ?", (now,))


# SQL for the bursts of :station in which the model's guess must stay hidden. A question hides its
# whole burst, since a burst is kept or quarantined as one.
ASKED_BURSTS = """(SELECT burst FROM questions q JOIN frames ON id = frame_id
    WHERE q.station = :station AND open AND NOT private)"""


def is_asked(db: Database, frame: Frame) -> bool:
    names = {"station": frame.station, "burst": frame.burst}
    return bool(db.execute(f"SELECT :burst IN {ASKED_BURSTS}", names).fetchone()[0])


def question_of(db: Database, frame_id: int) -> Question | None:
    row = db.execute("SELECT question FROM questions WHERE frame_id = ?", (frame_id,)).fetchone()
    return Question.model_validate_json(row.question) if row else None


def is_open(db: Database, frame_id: int) -> bool:
    query = "SELECT 1 FROM questions WHERE frame_id = ? AND open"
    return db.execute(query, (frame_id,)).fetchone() is not None


def waiting(db: Database, station: str | None = None) -> int:
    query = "SELECT total(waiting) FROM stations WHERE ?1 IS NULL OR name = ?1"
    return int(db.execute(query, (station,)).fetchone()[0])


def best(db: Database, taken: Collection[int], only: str | None) -> dict[str, tuple[int, float]]:
    """The frame and value of each station's best question, apart from those taken."""
    rows = db.execute(
        "SELECT name, frame_id, value FROM stations CROSS JOIN questions ON frame_id ="
        " (SELECT frame_id FROM questions WHERE station = name AND open AND ready = 0"
        f" AND frame_id NOT IN ({','.join(map(str, taken))}) ORDER BY value DESC LIMIT 1)"
        " WHERE ?1 IS NULL OR name = ?1",
        (only,),
    )
    return {name: (frame_id, value) for name, frame_id, value in rows}
