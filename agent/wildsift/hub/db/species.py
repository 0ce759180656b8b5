"""Species names, for completion and for showing common names."""

from collections.abc import Mapping
from functools import cache

from wildsift.core.terms import Medium
from wildsift.hub.db.store import Database
from wildsift.hub.traits import TRAITS
from wildsift.media.sound.names import Spelling, cached_species

MAX_SPECIES = 50_000


def learn_names(db: Database, birds: Mapping[str, str]) -> None:
    """Take scientific and common names from a recorder's model."""
    if birds and db.execute("SELECT count(*) FROM species").fetchone()[0] < MAX_SPECIES:
        db.executemany(
            "INSERT INTO species (medium, name, common) VALUES ('sound', ?, ?)"
            " ON CONFLICT (medium, name) DO UPDATE SET common = coalesce(common, excluded.common)",
            birds.items(),
        )


def count_uses(db: Database, medium: Medium, names: list[str], change: int) -> None:
    """A name that is no longer used, such as a corrected typo, is no longer offered."""
    db.executemany(
        "INSERT INTO species (medium, name, uses) VALUES (?, ?, ?)"
        " ON CONFLICT (medium, name) DO UPDATE SET uses = uses + excluded.uses",
        [(medium, name, change) for name in names],
    )
    unused = "DELETE FROM species WHERE medium = ? AND name = ? AND uses <= 0 AND common IS NULL"
    db.executemany(unused, [(medium, name) for name in names])


@cache
def _model_species() -> dict[str, str]:
    """All that the sound model can name, if it was fetched to this machine."""
    return cached_species()


def known(db: Database, medium: Medium) -> dict[str, str | None]:
    """Names with their common names, the most used first."""
    query = "SELECT name, common FROM species WHERE medium = ? ORDER BY uses DESC, name"
    names = dict(map(tuple, db.execute(query, (medium,))))
    return names | _model_species() if TRAITS[medium].has_species_list else names


def common_name(db: Database, name: str) -> str:
    query = "SELECT common FROM species WHERE medium = 'sound' AND name = ?"
    row = db.execute(query, (name,)).fetchone()
    return str(row[0]) if row and row[0] else _model_species().get(name, name)


def resolve(db: Database, medium: Medium, typed: list[str]) -> list[str]:
    """The known names that were meant, so that "red fox" does not become a second species."""
    names = known(db, medium) if typed else {}
    if all(name in names for name in typed):
        return typed
    spell = Spelling({name: common or name for name, common in names.items()})
    return [spell(name) for name in typed]
