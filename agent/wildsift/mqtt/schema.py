"""The outbox's table, which is part of both ends' first format version."""

OUTBOX = """
CREATE TABLE outbox (
    station TEXT NOT NULL,
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    rank INTEGER NOT NULL,
    due REAL NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    payload BLOB NOT NULL,
    UNIQUE (station, id)
);
CREATE INDEX outbox_due ON outbox (due);
"""
