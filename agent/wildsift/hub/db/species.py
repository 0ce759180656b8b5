"""The one species list, for pictures and sound. A species' name is scientific where known."""

from collections.abc import Iterable
from functools import cache
from typing import Protocol

from wildsift.core.names import Spelling, fold, near_miss
from wildsift.core.terms import Medium
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.media.sound.names import cached_species


class Species(Protocol):
    """A row of `species`."""

    name: str
    common: str | None
    uses: int
    listed: bool


def count_uses(db: Database, names: Iterable[str], change: int) -> None:
    """A name that is no longer used, such as a corrected typo, is no longer offered."""
    names = [current(db, name) for name in names]
    db.executemany(
        "INSERT INTO species (name, uses) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET uses = uses + excluded.uses",
        [(name, change) for name in names],
    )
    unused = "DELETE FROM species WHERE name = ? AND uses <= 0 AND common IS NULL AND NOT listed"
    db.executemany(unused, [(name,) for name in names])


@cache
def model_species() -> dict[str, str]:
    """All that the sound model can name, if it was fetched to this machine."""
    return cached_species()


def rows(db: Database) -> list[Species]:
    """The most used first."""
    return db.execute("SELECT * FROM species ORDER BY uses DESC, listed DESC, name").fetchall()


def known(db: Database, medium: Medium) -> dict[str, str | None]:
    """Names to complete from, with their common names, the most used first."""
    names = {row.name: row.common or model_species().get(row.name) for row in rows(db)}
    if TRAITS[medium].has_species_list:
        taken = names.keys() | former_names(db).keys()
        names |= {name: common for name, common in model_species().items() if name not in taken}
    return names


def former_names(db: Database) -> dict[str, str]:
    """Each with the name that its species has now."""
    return dict(map(tuple, db.execute("SELECT old, new FROM renames WHERE old != new")))


def current(db: Database, name: str) -> str:
    row = db.execute("SELECT new FROM renames WHERE old = ?", (name,)).fetchone()
    return str(row[0]) if row else name


def common_name(db: Database, name: str) -> str:
    name = current(db, name)
    row = db.execute("SELECT common FROM species WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row and row[0] else model_species().get(name, name)


def resolve(db: Database, medium: Medium, typed: list[str]) -> list[str]:
    """The known names that were meant, so that "red fox" does not become a second species."""
    names = known(db, medium) if typed else {}
    if all(name in names for name in typed):
        return typed
    former = {old: old for old in former_names(db)}
    spell = Spelling(former | {name: common or name for name, common in names.items()})
    return [current(db, spell(name)) for name in typed]


def near_misses(db: Database, medium: Medium, typed: list[str]) -> dict[str, str]:
    """Each new name that is nearly one on the list, with that one."""
    names = known(db, medium)
    spellings = [*names, *filter(None, names.values())]
    taken = set(map(fold, [*spellings, *former_names(db)]))
    near = {name: near_miss(name, spellings) for name in typed if fold(name) not in taken}
    return {name: meant for name, meant in near.items() if meant}
