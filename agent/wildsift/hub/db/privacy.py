"""The hub holds no picture of a burst that shows a person, and no clip of a human voice."""

from wildsift.hub.db.store import Database

_BURST = "SELECT id FROM frames WHERE station = :station AND burst = :burst"


def _shows_person(db: Database, station: str, burst: str) -> bool:
    query = (
        "SELECT 1 FROM frames WHERE station = ? AND burst = ?"
        " AND (label = 'person' OR json_extract(record, '$.withheld'))"
    )
    return db.execute(query, (station, burst)).fetchone() is not None


def enforce(db: Database, station: str, burst: str) -> None:
    """Call when a burst gains a frame or a label.

    A frame stays private when its burst is renumbered, since the records that merge two bursts
    may come far apart.
    """
    if not _shows_person(db, station, burst):
        return
    names = {"station": station, "burst": burst}
    erased = sum(
        db.execute(statement, names).rowcount
        for statement in (
            f"DELETE FROM media WHERE frame_id IN ({_BURST})",
            f"DELETE FROM chunks WHERE frame_id IN ({_BURST})",
            "DELETE FROM media WHERE part = 'comparison' AND frame_id IN"
            " (SELECT frame_id FROM questions WHERE station = :station AND comparison IN"
            " (SELECT frame FROM frames WHERE station = :station AND burst = :burst))",
        )
    )
    # The log may also hold pictures that were deleted earlier, to make room.
    mark = f"UPDATE frames SET private = 1 WHERE NOT private AND id IN ({_BURST})"
    erased += db.execute(mark, names).rowcount
    db.execute(f"UPDATE questions SET ready = NULL WHERE frame_id IN ({_BURST})", names)
    db.execute(f"DELETE FROM requests WHERE kind != 'restore' AND frame_id IN ({_BURST})", names)
    if erased:
        db.execute("SELECT scrub_after_commit()")


def lift(db: Database, station: str, burst: str) -> None:
    """Call when a person label was corrected, or the station withholds a frame no longer."""
    if not _shows_person(db, station, burst):
        names = {"station": station, "burst": burst}
        db.execute(f"UPDATE frames SET private = 0 WHERE id IN ({_BURST})", names)


def forbids(db: Database, frame_id: int, part: str) -> bool:
    query = "SELECT 1 FROM frames WHERE id = :id AND private"
    if part == "comparison":
        query += (
            " UNION SELECT 1 FROM questions q JOIN frames f ON f.station = q.station"
            " AND f.frame = q.comparison WHERE q.frame_id = :id AND f.private"
        )
    return db.execute(query, {"id": frame_id}).fetchone() is not None


def is_covered(db: Database, frame_id: int) -> bool:
    """A detector saw a person in it, its station sends it all the same, and no label disagrees."""
    query = (
        "SELECT 1 FROM frames LEFT JOIN questions ON frame_id = id WHERE id = ?"
        " AND coalesce(label, 'unsure') = 'unsure' AND 'person' IN"
        " (json_extract(record, '$.detected'), iif(open, json_extract(question, '$.detected'), ''))"
    )
    return db.execute(query, (frame_id,)).fetchone() is not None


def erase_comparison(db: Database, frame_id: int) -> None:
    """For a comparison picture that came before the question that names its frame."""
    if db.execute(
        "DELETE FROM media WHERE frame_id = ? AND part = 'comparison'", (frame_id,)
    ).rowcount:
        db.execute("SELECT scrub_after_commit()")
