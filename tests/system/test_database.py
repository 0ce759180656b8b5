import pytest

from wildsift.core.errors import WildsiftError
from wildsift.system.database import open_database, read_database

FIRST = "CREATE TABLE labels (frame); INSERT INTO labels VALUES ('a')"
SECOND = "ALTER TABLE labels ADD COLUMN note DEFAULT 'old'"


def test_a_migration_keeps_what_was_stored(tmp_path):
    open_database(tmp_path / "x.db", [FIRST]).close()
    db = open_database(tmp_path / "x.db", [FIRST, SECOND])
    assert [tuple(row) for row in db.execute("SELECT * FROM labels")] == [("a", "old")]


def test_an_older_format_is_read_and_left_to_its_daemon(tmp_path):
    daemon = open_database(tmp_path / "x.db", [FIRST])
    db = read_database(tmp_path / "x.db", [FIRST, SECOND])
    assert [dict(row) for row in db.execute("SELECT * FROM labels")] == [
        {"frame": "a", "note": "old"}
    ]
    assert [tuple(row) for row in daemon.execute("SELECT * FROM labels")] == [("a",)]


def test_a_migration_that_fails_changes_nothing(tmp_path):
    open_database(tmp_path / "x.db", [FIRST]).close()
    with pytest.raises(WildsiftError):
        open_database(tmp_path / "x.db", [FIRST, "DELETE FROM labels; nonsense"])
    db = open_database(tmp_path / "x.db", [FIRST])
    assert db.execute("SELECT count(*) FROM labels").fetchone()[0] == 1


@pytest.mark.parametrize("opener", [open_database, read_database])
def test_a_newer_or_damaged_file_is_refused_and_left_alone(tmp_path, opener):
    open_database(tmp_path / "x.db", [FIRST, SECOND]).close()
    with pytest.raises(WildsiftError, match="newer wildsift"):
        opener(tmp_path / "x.db", [FIRST])
    (tmp_path / "y.db").write_bytes(b"junk" * 100)
    with pytest.raises(WildsiftError, match="restore a backup"):
        opener(tmp_path / "y.db", [FIRST])
    assert (tmp_path / "y.db").read_bytes() == b"junk" * 100
