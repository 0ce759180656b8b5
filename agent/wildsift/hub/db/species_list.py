"""Changes to the species list: new names, renaming and merging. Records and stations follow."""

from collections.abc import Mapping

from wildsift.core.errors import WildsiftError
from wildsift.core.names import fold
from wildsift.core.records import Record
from wildsift.hub.db import examples, frames, species
from wildsift.hub.db.store import Database

MAX_SPECIES = 50_000


def add(db: Database, names: Mapping[str, str | None], by_person: bool) -> None:
    """Take names with their common names. A species that went by either is merged into it.

    A person's common names replace those on the list, and a recorder's only fill gaps.
    """
    rows = species.rows(db) if names else []
    if len(rows) + len(names) > MAX_SPECIES:
        if by_person:
            raise WildsiftError(f"The list holds at most {MAX_SPECIES:,} species.")
        return
    by_name = {fold(row.name): row for row in rows}
    by_common = {fold(row.common): row.name for row in rows if row.common}
    for given, common in names.items():
        name = species.current(db, given if common else by_common.get(fold(given), given))
        db.execute(
            "INSERT INTO species (name, common, listed) VALUES (?1, ?2, ?3) ON CONFLICT (name)"
            " DO UPDATE SET listed = listed OR ?3,"
            " common = coalesce(CASE WHEN ?3 THEN ?2 END, common, ?2)",
            (name, common, by_person),
        )
        if (same := by_name.get(fold(name))) and same.name != name:
            rename(db, same.name, name)
        if common and (same := by_name.get(fold(common))) and not same.common:
            rename(db, same.name, name)


def edit(db: Database, old: str, name: str, common: str | None) -> None:
    """Give a species these names, which no other has."""
    rename(db, old, name)
    db.execute("UPDATE species SET common = NULL WHERE name = ?", (name,))
    add(db, {name: common}, by_person=True)


def rename(db: Database, old: str, new: str) -> None:
    """Answers keep the name that was given, and are read through `renames`."""
    if old == new:
        return
    db.execute("INSERT OR IGNORE INTO species (name) VALUES (?)", (new,))
    if was := db.execute("DELETE FROM species WHERE name = ? RETURNING *", (old,)).fetchone():
        db.execute(
            "UPDATE species SET uses = uses + ?, listed = listed OR ?, common = coalesce(common, ?)"
            " WHERE name = ?",
            (was.uses, was.listed, was.common, new),
        )
    former = species.former_names(db)
    # A former name that comes back stays as a row, so that stations hear of that too.
    for name in {old, *(name for name, now in former.items() if now == old or name == new)}:
        db.execute("REPLACE INTO renames VALUES (?, ?, ?)", (name, new, examples.next_serial(db)))
    frames.count_species_again(db, old)


def hear(db: Database, frame_id: int, record: Record) -> None:
    """Learn from a reported label: the names that a station gave to ours, or has of its own."""
    given = frames.answers(db, frame_id)
    if given and (given[0].revision or 0) > (record.revision or 0):
        return
    if given and given[0].revision == record.revision:
        if len(given[0].species) != len(record.species):
            return
        pairs = list(zip(given[0].species, record.species, strict=True))
    else:
        new = [name for name in record.species if not _is_listed(db, name)]
        pairs = list(zip(new, species.resolve(db, record.medium, new), strict=True))
        add(db, {meant: None for _, meant in pairs}, by_person=False)
    for typed, meant in pairs:
        rename(db, species.current(db, typed), species.current(db, meant))


def frames_by_species(db: Database) -> dict[str, int]:
    return dict(map(tuple, db.execute("SELECT species, count(*) FROM detections GROUP BY 1")))


def _is_listed(db: Database, name: str) -> bool:
    query = "SELECT 1 FROM species WHERE name = ?"
    return db.execute(query, (species.current(db, name),)).fetchone() is not None
