"""Who is logged in. A session's key and stamp are digests of its token and its password hash."""

from wildsift.hub.db.store import Database


def add(db: Database, key: str, person: str, stamp: str | None, now: float, life_s: float) -> None:
    db.execute("DELETE FROM sessions WHERE expires < ?", (now,))
    db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", (key, person, stamp, now + life_s))


def find(db: Database, key: str, now: float) -> tuple[str, str | None] | None:
    """Its person and stamp."""
    query = "SELECT person, stamp FROM sessions WHERE key = ? AND expires > ?"
    row = db.execute(query, (key, now)).fetchone()
    return (row.person, row.stamp) if row else None


def remove(db: Database, key: str) -> None:
    db.execute("DELETE FROM sessions WHERE key = ?", (key,))
