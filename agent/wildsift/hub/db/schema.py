"""The tables of hub.db. Times are seconds since 1970 on the hub's clock, unless noted."""

from typing import Protocol

from wildsift.core.terms import Label, Medium
from wildsift.mqtt.schema import OUTBOX

FILE = "hub.db"


class Frame(Protocol):
    """A row of `frames`."""

    id: int
    station: str
    frame: str
    version: int
    camera: str
    medium: Medium
    burst: str
    day: str
    animal: bool
    label: Label | None
    private: bool
    record: str


_TABLES = """
CREATE TABLE hub (id TEXT NOT NULL);  -- Tells stations when they speak to a new database.
INSERT INTO hub VALUES (lower(hex(randomblob(8))));

CREATE TABLE stations (
    name TEXT PRIMARY KEY,
    online INTEGER NOT NULL DEFAULT 0,
    revoked INTEGER NOT NULL DEFAULT 0,
    contact REAL,
    health TEXT,
    health_at REAL,
    problem TEXT,  -- With the last message that could not be used.
    problem_at REAL,
    waiting INTEGER NOT NULL DEFAULT 0,  -- Triggers keep this and the next two.
    media_bytes INTEGER NOT NULL DEFAULT 0,
    record_bytes INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    station TEXT NOT NULL,
    frame TEXT NOT NULL,
    version INTEGER NOT NULL,  -- -1 while only a question tells of the frame.
    camera TEXT NOT NULL,
    medium TEXT NOT NULL,
    light TEXT,
    burst TEXT NOT NULL,  -- What hides together: a camera's burst, or one segment of sound.
    day TEXT NOT NULL,
    taken REAL NOT NULL,  -- On the camera's clock.
    aside INTEGER NOT NULL,
    animal INTEGER NOT NULL DEFAULT 0,  -- By its label or, without one, by the model.
    label TEXT,  -- The newest, whether given here or elsewhere.
    private INTEGER NOT NULL DEFAULT 0,  -- Its burst shows a person.
    record TEXT NOT NULL,
    UNIQUE (station, frame)
);
CREATE INDEX frames_burst ON frames (station, burst);
CREATE INDEX frames_day ON frames (station, camera, light, day, aside, burst);
CREATE INDEX frames_taken ON frames (station, camera, taken, aside, animal, light, burst);

CREATE TABLE detections (
    frame_id INTEGER NOT NULL,
    species TEXT NOT NULL,
    station TEXT NOT NULL,
    camera TEXT NOT NULL,
    day TEXT NOT NULL,
    PRIMARY KEY (frame_id, species)
) WITHOUT ROWID;
CREATE INDEX detections_day ON detections (station, camera, day, species);

CREATE TABLE species (
    medium TEXT NOT NULL,
    name TEXT NOT NULL,
    common TEXT,
    uses INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (medium, name)
);

CREATE TABLE questions (
    frame_id INTEGER PRIMARY KEY,
    station TEXT NOT NULL,
    open INTEGER NOT NULL,
    value REAL NOT NULL,
    ready REAL,  -- 0 once it can be shown, NULL without a picture, else when it will be shown.
    expires REAL NOT NULL,
    comparison TEXT,  -- The frame that its comparison picture shows.
    question TEXT NOT NULL
);
CREATE INDEX questions_queue ON questions (station, value DESC) WHERE open AND ready = 0;
CREATE INDEX questions_open ON questions (station) WHERE open;
CREATE INDEX questions_delayed ON questions (ready) WHERE ready > 0;
CREATE INDEX questions_expiry ON questions (expires) WHERE open;
CREATE INDEX questions_comparison ON questions (station, comparison);

CREATE TABLE media (
    frame_id INTEGER NOT NULL,
    station TEXT NOT NULL,
    part TEXT NOT NULL,
    payload BLOB NOT NULL,
    UNIQUE (frame_id, part)
);
CREATE INDEX media_age ON media (station);

CREATE TABLE chunks (
    frame_id INTEGER NOT NULL,
    station TEXT NOT NULL,
    start INTEGER NOT NULL,
    size INTEGER NOT NULL,
    total INTEGER NOT NULL,
    payload BLOB NOT NULL,
    UNIQUE (frame_id, start)
);
CREATE INDEX chunks_progress ON chunks (frame_id, size, total);

CREATE TABLE models (
    station TEXT NOT NULL,
    camera TEXT NOT NULL,
    light TEXT NOT NULL,  -- Empty for sound.
    labels INTEGER NOT NULL,
    version INTEGER NOT NULL,
    newest INTEGER NOT NULL,
    scene_changed INTEGER NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (station, camera, light, labels)
);
CREATE INDEX models_changed ON models (station, camera) WHERE newest AND scene_changed;

-- Every label ever given here. In this table and the next, id is that of the message, and state
-- is 'waiting', 'applied', 'refused' or 'replaced'.
CREATE TABLE labels (
    id TEXT NOT NULL UNIQUE,
    frame_id INTEGER NOT NULL,
    station TEXT NOT NULL,
    revision INTEGER NOT NULL,
    at REAL NOT NULL,
    answer TEXT NOT NULL,
    overrules REAL,  -- The time of the station's label that it replaces, whatever that clock said.
    state TEXT NOT NULL DEFAULT 'waiting',
    reason TEXT
);
CREATE INDEX labels_frame ON labels (frame_id, revision);
CREATE INDEX labels_recent ON labels (at, station);

CREATE TABLE requests (
    id TEXT NOT NULL,
    station TEXT NOT NULL,
    kind TEXT NOT NULL,  -- 'restore', 'preview', 'original' or 'controls'.
    frame_id INTEGER,
    at REAL NOT NULL,
    person TEXT NOT NULL,
    controls TEXT,
    state TEXT NOT NULL DEFAULT 'waiting',
    reason TEXT,
    UNIQUE (frame_id, kind)
);
CREATE INDEX requests_id ON requests (id);
CREATE INDEX requests_station ON requests (station, kind);

CREATE TABLE sessions (key TEXT PRIMARY KEY, person TEXT NOT NULL, stamp TEXT, expires REAL);
CREATE TABLE announced (station TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (station, key));
"""


_SECOND = """
-- 0 until frames.animal and the detections of an older format follow core.finding.
ALTER TABLE hub ADD COLUMN recounted INTEGER NOT NULL DEFAULT 0;

ALTER TABLE stations ADD COLUMN serial INTEGER NOT NULL DEFAULT 0;  -- This hub's checkpoint.
ALTER TABLE stations ADD COLUMN since INTEGER;
ALTER TABLE stations ADD COLUMN hub_run TEXT;
ALTER TABLE stations ADD COLUMN run TEXT;  -- From the station's checkpoint.
ALTER TABLE stations ADD COLUMN instance TEXT;
ALTER TABLE stations ADD COLUMN rival TEXT;  -- The instance that spoke before that one.
ALTER TABLE stations ADD COLUMN shared_at REAL;  -- When the two last took turns.
ALTER TABLE stations ADD COLUMN former_name TEXT;
ALTER TABLE stations ADD COLUMN missing INTEGER NOT NULL DEFAULT 0;  -- Records yet to arrive.

-- The station's serial when it acknowledged the message.
ALTER TABLE labels ADD COLUMN acknowledged INTEGER;
ALTER TABLE requests ADD COLUMN acknowledged INTEGER;
CREATE INDEX labels_station ON labels (station);
CREATE INDEX frames_version ON frames (station, version);

ALTER TABLE species RENAME TO species_by_medium;
CREATE TABLE species (
    name TEXT PRIMARY KEY,
    common TEXT,
    uses INTEGER NOT NULL DEFAULT 0,
    listed INTEGER NOT NULL DEFAULT 0  -- A person put it on the list, so it stays while unused.
);
INSERT INTO species SELECT name, max(common), sum(uses), 0 FROM species_by_medium GROUP BY name;
DROP TABLE species_by_medium;

-- Stations get the rows of this table and the next in the order of their serials.
CREATE TABLE renames (old TEXT PRIMARY KEY, new TEXT NOT NULL, serial INTEGER NOT NULL UNIQUE);
CREATE TABLE examples (
    frame_id INTEGER PRIMARY KEY,
    embedder TEXT NOT NULL,
    vector TEXT,
    species TEXT,  -- NULL once it is withdrawn.
    first INTEGER NOT NULL,  -- The serial that it began with.
    serial INTEGER NOT NULL UNIQUE
);
CREATE TABLE learners (station TEXT PRIMARY KEY, embedder TEXT, after INTEGER NOT NULL);

-- Every answer ever given here about a visit's species.
CREATE TABLE namings (frame_id INTEGER NOT NULL, revision INTEGER NOT NULL, answer TEXT NOT NULL);
CREATE INDEX namings_frame ON namings (frame_id);
CREATE TABLE visit_questions (
    frame_id INTEGER PRIMARY KEY,
    station TEXT NOT NULL,
    value REAL NOT NULL,
    expires REAL NOT NULL,
    guess TEXT,  -- The model's species, if this is a random check.
    question TEXT NOT NULL
);
CREATE INDEX visit_questions_expiry ON visit_questions (expires);

-- Pictures of animals whose visit no person has named, with the model's species if it has one.
CREATE TABLE unconfirmed (
    frame_id INTEGER PRIMARY KEY,
    visit TEXT NOT NULL,
    species TEXT,
    probability REAL NOT NULL
);
CREATE INDEX unconfirmed_doubt ON unconfirmed (probability, frame_id DESC);
CREATE INDEX unconfirmed_species ON unconfirmed (species, probability, visit);

-- Given in the dashboard: a JSON list, which replaces what the station's settings say.
CREATE TABLE deployments (camera TEXT PRIMARY KEY, deployments TEXT NOT NULL);

-- What each burst shows, as core.sightings.Sighting. Results and alerts read only this.
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- A burst's rows get new ones when it changes.
    station TEXT NOT NULL,
    arrived REAL NOT NULL,  -- When the burst was first reported.
    frame_id INTEGER NOT NULL,  -- The burst's best frame.
    camera TEXT NOT NULL,
    time TEXT NOT NULL,  -- On the camera's clock.
    observation TEXT NOT NULL,
    species TEXT,
    decided_by TEXT NOT NULL,
    burst TEXT NOT NULL,
    medium TEXT NOT NULL,
    time_guessed INTEGER NOT NULL,
    individuals INTEGER,
    length_s REAL NOT NULL,
    records INTEGER NOT NULL,
    further INTEGER NOT NULL
);
CREATE INDEX sightings_camera ON sightings (station, camera);
CREATE INDEX sightings_burst ON sightings (station, burst);
CREATE INDEX sightings_species ON sightings (station, species, arrived) WHERE species NOT NULL;

-- Bursts whose sightings are out of date. Triggers fill it.
CREATE TABLE stale_bursts (station TEXT, burst TEXT, since REAL, PRIMARY KEY (station, burst));
INSERT INTO stale_bursts SELECT DISTINCT station, burst, 0 FROM frames;

CREATE TABLE alert_settings (
    rules TEXT NOT NULL DEFAULT '{}',
    sighting INTEGER NOT NULL DEFAULT 0,  -- The last one that was held against the rules.
    digest_at REAL NOT NULL DEFAULT 0
);
INSERT INTO alert_settings DEFAULT VALUES;
CREATE TABLE alert_addresses (id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT NOT NULL UNIQUE);

-- The columns from station on tell of a visit. Other alerts have none.
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    notice TEXT NOT NULL,
    held INTEGER NOT NULL DEFAULT 0,  -- By the hourly limit.
    station TEXT,
    camera TEXT,
    species TEXT,
    quota TEXT,  -- What it counts against.
    burst TEXT,
    first REAL,  -- On the camera's clock.
    last REAL
);
CREATE INDEX alerts_visit ON alerts (station, camera, last);
CREATE INDEX alerts_recent ON alerts (at);
CREATE TABLE deliveries (
    alert INTEGER NOT NULL,
    address INTEGER NOT NULL,  -- 0 for the webhook in the settings.
    state TEXT NOT NULL DEFAULT 'waiting',  -- Or 'sending', 'sent' or 'failed'.
    tries INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL DEFAULT 0,
    problem TEXT,
    PRIMARY KEY (alert, address)
);
CREATE INDEX deliveries_waiting ON deliveries (due) WHERE state = 'waiting';
"""


def _summed(table: str, term: str, counter: str) -> str:
    """Triggers that keep the sum of a term over a station's rows. In it, ROW names the row."""
    new, old = term.replace("ROW", "NEW"), term.replace("ROW", "OLD")
    events = {
        "INSERT": (f"({new})", "NEW"),
        "DELETE": (f"-({old})", "OLD"),
        "UPDATE": (f"({new}) - ({old})", "NEW"),
    }
    return "".join(
        f"CREATE TRIGGER {table}_{counter}_{event} AFTER {event} ON {table} WHEN {change} BEGIN"
        f" UPDATE stations SET {counter} = {counter} + {change} WHERE name = {row}.station; END;"
        for event, (change, row) in events.items()
    )


def _outdates(table: str, event: str, *bursts: str) -> str:
    """A trigger that marks bursts as stale. Each is SQL for a station and a burst."""
    marks = "".join(
        f"INSERT INTO stale_bursts SELECT *, strftime('%s', 'now') FROM (SELECT {burst})"
        " WHERE true ON CONFLICT DO NOTHING;"
        for burst in bursts
    )
    return f"CREATE TRIGGER {table}_stale_{event} AFTER {event} ON {table} BEGIN {marks} END;"


_BURST_OF_FRAME = "station, burst FROM frames WHERE id = NEW.frame_id"


def _bytes(column: str) -> str:
    """With an allowance for the row's other columns and its indexes."""
    return f"length(CAST(ROW.{column} AS BLOB)) + 300"


MIGRATIONS = [
    OUTBOX
    + _TABLES
    + _summed("questions", "ROW.open AND ROW.ready IS 0", "waiting")
    + _summed("media", _bytes("payload"), "media_bytes")
    + _summed("chunks", _bytes("payload"), "media_bytes")
    + _summed("frames", _bytes("record"), "record_bytes")
    + _summed("questions", _bytes("question"), "record_bytes")
    + _summed("detections", _bytes("species"), "record_bytes")
    + _summed("models", _bytes("report"), "record_bytes"),
    _SECOND
    + _summed("visit_questions", _bytes("question"), "record_bytes")
    + _outdates("frames", "INSERT", "NEW.station, NEW.burst")
    + _outdates("frames", "UPDATE", "NEW.station, NEW.burst", "OLD.station, OLD.burst")
    + _outdates("frames", "DELETE", "OLD.station, OLD.burst")
    + _outdates("labels", "INSERT", _BURST_OF_FRAME)
    + _outdates("namings", "INSERT", _BURST_OF_FRAME)
    + _outdates("detections", "INSERT", _BURST_OF_FRAME),
]
