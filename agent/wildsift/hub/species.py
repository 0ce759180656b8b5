"""Species names, for completion and for showing common names."""

from collections.abc import Mapping

from wildsift.hub.store import Database
from wildsift.terms import Medium

MAX_SPECIES = 50_000


def learn_names(db: Database, birds: Mapping[str, str]) -> None:
    """Take scientific and common names from a recorder's model."""
    if birds and db.execute("SELECT count(*) FROM species").fetchone()[0] < MAX_SPECIES:
        db.executemany(
            "INSERT INTO species (medium, name, common) VALUES ('sound', ?, ?)"
            " ON CONFLICT (medium, name) DO UPDATE SET common = coalesce(common, excluded.common)",
            birds.items(),
        )


def known(db: Database, medium: Medium) -> dict[str, str | None]:
    """Names with their common names, the most used first."""
    query = "SELECT name, common FROM species WHERE medium = ? ORDER BY uses DESC, name"
    return dict(map(tuple, db.execute(query, (medium,))))


def common_name(db: Database, name: str) -> str:
    query = "SELECT common FROM species WHERE medium = 'sound' AND name = ?"
    row = db.execute(query, (name,)).fetchone()
    return str(row[0] if row and row[0] else name)


def resolve(db: Database, medium: Medium, typed: str) -> str:
    """The known name that was meant, so that "red fox" does not become a second species."""
    typed = " ".join(typed.split())
    query = (
        "SELECT name FROM species WHERE medium = ?1"
        " AND (name = ?2 COLLATE NOCASE OR common = ?2 COLLATE NOCASE) ORDER BY name != ?2"
    )
    row = db.execute(query, (medium, typed)).fetchone()
    return str(row[0]) if row else typed
