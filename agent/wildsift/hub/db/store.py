"""hub.db: one writing connection that all threads share, and a connection for each reader."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from wildsift.core.errors import WildsiftError
from wildsift.hub.db.schema import FILE, MIGRATIONS
from wildsift.system.database import open_database, read_database
from wildsift.system.host import LockedError, locked

Database = sqlite3.Connection


def reading(state: Path) -> closing[Database]:
    return closing(read_database(state / FILE, MIGRATIONS))


@contextmanager
def snapshot(state: Path) -> Iterator[Database]:
    """For reading, with every query seeing the same moment."""
    with reading(state) as db:
        db.execute("BEGIN")
        yield db


@contextmanager
def savepoint(db: Database) -> Iterator[None]:
    """An error undoes what the block wrote, and leaves the transaction open."""
    db.execute("SAVEPOINT block")
    try:
        yield
    except Exception:
        if db.in_transaction:  # A full disk has rolled back all of it.
            db.execute("ROLLBACK TO block")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE block")


class Store:
    """The hub's database, held by one hub at a time. It leaves no erased picture on disk."""

    def __init__(self, state: Path) -> None:
        self.state = state
        self.wake = threading.Event()  # Tells the exchange that there may be something to send.
        state.mkdir(parents=True, exist_ok=True, mode=0o750)
        self._only_hub = ExitStack()
        try:
            self._only_hub.enter_context(locked(state / "hub.lock"))
        except LockedError:
            raise WildsiftError(f"A hub already runs on {state}. Stop it first.") from None
        (state / FILE).touch(mode=0o640)
        self._db = open_database(state / FILE, MIGRATIONS)
        self._db.execute("PRAGMA secure_delete = ON")  # Deleted pictures are overwritten.
        self._db.execute("PRAGMA temp_store = MEMORY")  # Nor are they copied to a temporary file.
        self._db.execute("PRAGMA busy_timeout = 100")  # Only scrubbing waits, and it tries again.
        self._lock = threading.Lock()
        self._unscrubbed = True  # The last run may have ended before it could.
        self._db.create_function("scrub_after_commit", 0, self._note_erasure)
        self.id: str = self._db.execute("SELECT id FROM hub").fetchone()[0]

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One transaction, on disk when the block ends."""
        with self._lock:
            with self._db:
                self._db.execute("BEGIN")
                yield self._db
            if self._unscrubbed:
                self._scrub()

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self._only_hub.close()

    def _note_erasure(self) -> None:
        self._unscrubbed = True

    def _scrub(self) -> None:
        """Empty the write-ahead log, where deleted pictures linger. A reader can delay this."""
        self._unscrubbed = bool(self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
