"""Room on disk for what would not fit in a station's memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from wildsift.core.errors import WildsiftError


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """It takes 2 MB of memory, spills into a temporary file, and is gone once closed."""
    with closing(sqlite3.connect("")) as db:
        try:
            db.executescript(f"PRAGMA journal_mode = OFF; {schema}")
            yield db
        except sqlite3.OperationalError as error:
            raise WildsiftError(
                f"Cannot write a temporary file: {error}. Free space in /var/tmp, or set TMPDIR."
            ) from error
