"""The rules and addresses for alerts, each alert that was raised, and its delivery."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from wildsift.core.terms import DAY
from wildsift.core.watchlist import Rules
from wildsift.hub.db import species, stations
from wildsift.hub.db.store import Database
from wildsift.mqtt.messages import Watch
from wildsift.mqtt.outbox import Outbox

WEBHOOK = 0  # Its address is in the settings.
_KEPT_S = 30 * DAY


class Settings(Protocol):
    rules: str
    sighting: int
    digest_at: float


class Visit(NamedTuple):
    station: str
    camera: str
    species: str
    quota: str
    burst: str
    first: float
    last: float


class Alert(Protocol):
    """A row of `alerts`, which may be joined with one of `deliveries`."""

    id: int
    at: float
    notice: str
    held: bool
    station: str | None
    species: str | None
    burst: str
    address: int
    tries: int


class Delivery(Protocol):
    state: str
    problem: str | None


def settings(db: Database) -> Settings:
    row: Settings = db.execute("SELECT * FROM alert_settings").fetchone()
    return row


def update_settings(db: Database, **columns: object) -> None:
    changes = ", ".join(f"{column} = ?" for column in columns)
    db.execute(f"UPDATE alert_settings SET {changes}", tuple(columns.values()))


def rules(db: Database) -> Rules:
    found = Rules.model_validate_json(settings(db).rules)
    found.species = list(dict.fromkeys(species.current(db, name) for name in found.species))
    return found


def set_rules(db: Database, new: Rules) -> None:
    outdated = _watch(rules(db)).id or ""
    update_settings(db, rules=new.model_dump_json())
    for row in stations.listed(db):
        if (health := stations.health_of(row)) and health.watchlist and not row.revoked:
            Outbox(db, "down").remove(row.name, [outdated])
            Outbox(db, "down").put(row.name, _watch(new))


def align_watchlist(db: Database, station: str, key: str | None) -> None:
    """Mends a station whose watchlist is not the hub's, as after either one's backup was restored.

    One that names none is too old to take any.
    """
    if key and key != (watch := _watch(rules(db))).key:
        Outbox(db, "down").put(station, watch)


def _watch(rules: Rules) -> Watch:
    return Watch(id=f"watch-{rules.key}", **rules.model_dump())


def addresses(db: Database) -> dict[int, str]:
    return dict(map(tuple, db.execute("SELECT id, url FROM alert_addresses")))


def add_address(db: Database, url: str) -> None:
    db.execute("INSERT OR IGNORE INTO alert_addresses (url) VALUES (?)", (url,))


def remove_address(db: Database, address: int) -> None:
    db.execute("DELETE FROM alert_addresses WHERE id = ?", (address,))
    db.execute("DELETE FROM deliveries WHERE address = ? AND state = 'waiting'", (address,))


def extend_visit(db: Database, visit: Visit, gap_s: float, any_species: bool, now: float) -> bool:
    """Add a burst to the visit that has had its alert already. False if there is none.

    Old alerts do not count, or a camera whose clock is stuck would never raise another.
    """
    return bool(
        db.execute(
            "UPDATE alerts SET first = min(first, :first), last = max(last, :last)"
            " WHERE station = :station AND camera = :camera AND last >= :first - :gap"
            " AND first <= :last + :gap AND at > :since AND (:any OR species = :species"
            " OR species IN (SELECT old FROM renames WHERE new = :species))",
            visit._asdict() | {"gap": gap_s, "any": any_species, "since": now - 2 * DAY},
        ).rowcount
    )


def count_sent(db: Database, quota: str, since: float) -> int:
    query = "SELECT count(*) FROM alerts WHERE at > ? AND quota = ? AND NOT held"
    return int(db.execute(query, (since, quota)).fetchone()[0])


def count_held(db: Database, since: float) -> int:
    return int(
        db.execute("SELECT count(*) FROM alerts WHERE at > ? AND held", (since,)).fetchone()[0]
    )


def add(
    db: Database,
    notice: str,
    to: Iterable[int],
    now: float,
    visit: Visit | None = None,
    held: bool = False,
) -> None:
    columns = ["at", "notice", "held", *(Visit._fields if visit else ())]
    alert = db.execute(
        f"INSERT INTO alerts ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        (now, notice, held, *(visit or ())),
    ).lastrowid
    rows = [] if held else [(alert, address) for address in to]
    db.executemany("INSERT INTO deliveries (alert, address) VALUES (?, ?)", rows)
    old = "SELECT id FROM alerts WHERE at < ?"
    db.execute(f"DELETE FROM deliveries WHERE alert IN ({old})", (now - _KEPT_S,))
    db.execute("DELETE FROM alerts WHERE at < ?", (now - _KEPT_S,))


def due(db: Database, now: float) -> list[Alert]:
    return db.execute(
        "SELECT alerts.*, address, tries FROM deliveries JOIN alerts ON id = alert"
        " WHERE state = 'waiting' AND due <= ? ORDER BY tries, id",
        (now,),
    ).fetchall()


def set_state(db: Database, alert: Alert, state: str, problem: str | None = None) -> None:
    db.execute(
        "UPDATE deliveries SET state = ?, problem = ? WHERE alert = ? AND address = ?",
        (state, problem, alert.id, alert.address),
    )


def try_later(db: Database, alert: Alert, problem: str, due: float) -> None:
    """All else for that address waits too, so that it holds up no other."""
    set_state(db, alert, "waiting", problem)
    db.execute(
        "UPDATE deliveries SET tries = tries + (alert = ?), due = ?"
        " WHERE address = ? AND state = 'waiting'",
        (alert.id, due, alert.address),
    )


def resume_interrupted(db: Database) -> None:
    """They may have arrived, but an alert that comes twice does less harm than one that is lost."""
    db.execute("UPDATE deliveries SET state = 'waiting' WHERE state = 'sending'")


def recent(db: Database, most: int) -> list[tuple[Alert, list[Delivery]]]:
    rows = db.execute("SELECT * FROM alerts ORDER BY id DESC LIMIT ?", (most,)).fetchall()
    query = "SELECT * FROM deliveries WHERE alert = ?"
    return [(row, db.execute(query, (row.id,)).fetchall()) for row in rows]
