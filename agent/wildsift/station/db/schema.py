"""The tables of station.db. Times named *_at, `due` and `seen` are on the station's own clock."""

from wildsift.mqtt.schema import OUTBOX

FILE = "station.db"

_FIRST = """
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE problems (n INTEGER PRIMARY KEY, time TEXT NOT NULL, text TEXT NOT NULL);

-- Paths are bytes, since file names need not be UTF-8.
CREATE TABLE folders (id INTEGER PRIMARY KEY, path BLOB NOT NULL, medium TEXT NOT NULL);
CREATE TABLE cameras (
    name TEXT PRIMARY KEY,
    folder INTEGER NOT NULL,
    subfolder BLOB NOT NULL,
    seen REAL,
    UNIQUE (folder, subfolder)
);

-- What the folders held when last seen. Files of other kinds have no camera.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    folder INTEGER NOT NULL,
    path BLOB NOT NULL,
    size INTEGER NOT NULL,
    mtime REAL NOT NULL,
    camera TEXT,
    taken TEXT,
    seconds REAL,
    due REAL,                 -- Set while the file waits to be taken in.
    frame INTEGER,
    UNIQUE (folder, path)
);
CREATE INDEX files_waiting ON files (seconds) WHERE due IS NOT NULL;
CREATE INDEX files_frame ON files (frame);

-- One row a picture or a segment of a recording, kept for good.
CREATE TABLE frames (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    folder INTEGER NOT NULL,
    path BLOB NOT NULL,
    camera TEXT NOT NULL,
    medium TEXT NOT NULL,
    light TEXT,
    taken TEXT NOT NULL,
    seconds REAL NOT NULL,
    seen REAL NOT NULL,
    burst INTEGER,            -- The n of its earliest member to arrive.
    size INTEGER NOT NULL,
    width INTEGER NOT NULL DEFAULT 0,
    height INTEGER NOT NULL DEFAULT 0,
    start_s REAL,
    end_s REAL,
    flaw TEXT,
    focus TEXT,
    embed INTEGER NOT NULL DEFAULT 0,       -- Waits to be embedded again.
    model TEXT,                             -- This and the next five are the model's opinion.
    score REAL,
    p_animal REAL,
    looks_empty INTEGER NOT NULL DEFAULT 0,
    opinion TEXT NOT NULL DEFAULT '',
    detections TEXT,
    pinned INTEGER NOT NULL DEFAULT 0,
    verdict TEXT NOT NULL DEFAULT 'keep',
    reason TEXT NOT NULL DEFAULT '',
    place TEXT NOT NULL DEFAULT 'folder',
    shelf BLOB,                             -- Its path in quarantine, from the folder.
    moving INTEGER NOT NULL DEFAULT 0,      -- A move or deletion has begun.
    quarantined_at REAL,
    unreported INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX frames_time ON frames (camera, seconds);
CREATE INDEX frames_burst ON frames (burst);
CREATE INDEX frames_state ON frames (place, verdict, folder);
CREATE INDEX frames_embed ON frames (seconds) WHERE embed;
CREATE INDEX frames_moving ON frames (n) WHERE moving;
CREATE INDEX frames_unreported ON frames (n) WHERE unreported;
CREATE TRIGGER frame_changed AFTER UPDATE ON frames
WHEN NOT new.unreported AND (new.verdict, new.place, new.burst, new.path, new.p_animal > 0.5)
    IS NOT (old.verdict, old.place, old.burst, old.path, old.p_animal > 0.5)
BEGIN UPDATE frames SET unreported = 1 WHERE n = new.n; END;

CREATE TABLE open_bursts (burst INTEGER PRIMARY KEY, camera TEXT NOT NULL, due REAL NOT NULL);
CREATE TABLE unsettled (burst INTEGER PRIMARY KEY);  -- Bursts whose verdicts are out of date.

-- The newest frames' feature maps, in the order seen. Those with a note are the scene's history.
CREATE TABLE scenes (
    turn INTEGER PRIMARY KEY AUTOINCREMENT,
    n INTEGER NOT NULL UNIQUE,
    camera TEXT NOT NULL,
    light TEXT NOT NULL,
    note BLOB
);
CREATE INDEX scenes_camera ON scenes (camera, light);
CREATE TABLE sights (n INTEGER PRIMARY KEY, sight BLOB NOT NULL);
CREATE TRIGGER scene_forgotten AFTER DELETE ON scenes
BEGIN DELETE FROM sights WHERE n = old.n; END;

CREATE TABLE vectors (
    n INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    light TEXT,               -- NULL for sound.
    vector BLOB NOT NULL      -- Little-endian float16.
);
CREATE INDEX vectors_learner ON vectors (camera, light, n);

-- By content, since a labels file can name a frame before it is taken in.
CREATE TABLE labels (
    frame TEXT PRIMARY KEY,
    label TEXT,               -- NULL when withdrawn.
    revision INTEGER,
    species TEXT NOT NULL,
    labelled_by TEXT,
    labelled_on TEXT
);
-- A preview or clip of each asked or labelled frame, to embed when its file is gone.
CREATE TABLE keepsakes (n INTEGER PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE questions (
    id TEXT PRIMARY KEY,
    n INTEGER NOT NULL,
    camera TEXT NOT NULL,
    asked_at REAL NOT NULL,
    open INTEGER NOT NULL DEFAULT 1,
    value REAL NOT NULL,
    recheck INTEGER
);
CREATE INDEX questions_frame ON questions (n);
CREATE INDEX questions_camera ON questions (camera, asked_at);
CREATE INDEX questions_open ON questions (asked_at) WHERE open;

-- Audits draw from two lists: bursts, and frames in the order of their first verdict "empty".
CREATE INDEX frames_leading ON frames (camera, light, n) WHERE n = burst;
CREATE TABLE discards (
    turn INTEGER PRIMARY KEY,
    n INTEGER NOT NULL UNIQUE,
    camera TEXT NOT NULL,
    light TEXT NOT NULL
);
CREATE INDEX discards_list ON discards (camera, light, turn);
CREATE TRIGGER frame_discarded AFTER UPDATE OF verdict ON frames WHEN new.verdict = 'empty'
BEGIN INSERT OR IGNORE INTO discards VALUES (NULL, new.n, new.camera, new.light); END;
CREATE TABLE audits (
    turn INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    light TEXT NOT NULL,
    list TEXT NOT NULL,
    n INTEGER NOT NULL,
    chance REAL NOT NULL,         -- That this draw had of giving this frame.
    drawn_at REAL NOT NULL,
    judged_empty INTEGER NOT NULL,  -- By the model alone, so a keep label makes it a miss.
    bursts INTEGER NOT NULL,      -- This and the rest were counted at the draw.
    discards INTEGER NOT NULL,
    discarded_bursts INTEGER NOT NULL,
    longest_burst INTEGER NOT NULL
);
CREATE INDEX audits_list ON audits (camera, light, drawn_at);
CREATE INDEX audits_frame ON audits (n);

CREATE TABLE models (key TEXT PRIMARY KEY, report TEXT NOT NULL) WITHOUT ROWID;

-- What the hub asked to see. An original goes on from `sent`.
CREATE TABLE transfers (
    n INTEGER NOT NULL,
    original INTEGER NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0,
    UNIQUE (n, original)
);

CREATE TABLE ledger (
    frame TEXT PRIMARY KEY,
    camera TEXT NOT NULL,
    file TEXT NOT NULL,
    taken TEXT NOT NULL,
    deleted TEXT NOT NULL,
    score REAL,
    model TEXT,
    reason TEXT NOT NULL
);
"""

_SECOND = """
-- The hub's serial when it acknowledged the record or question; 0 while it is sent again.
ALTER TABLE frames ADD COLUMN acknowledged INTEGER;
ALTER TABLE questions ADD COLUMN acknowledged INTEGER;
UPDATE frames SET acknowledged = 1 WHERE NOT unreported AND (medium = 'picture'
    OR detections NOT NULL OR flaw NOT NULL OR id IN (SELECT frame FROM labels));
UPDATE questions SET acknowledged = 1 WHERE open;
CREATE INDEX frames_lost ON frames (n) WHERE acknowledged = 0;
CREATE TRIGGER frame_pinned AFTER UPDATE OF pinned ON frames WHEN new.pinned != old.pinned
BEGIN UPDATE frames SET unreported = 1 WHERE n = new.n; END;

-- Frames that the hub asked to restore before this database knew them.
CREATE TABLE wanted (frame TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER frame_wanted AFTER INSERT ON frames WHEN new.id IN wanted
BEGIN UPDATE frames SET pinned = 1 WHERE n = new.n; DELETE FROM wanted WHERE frame = new.id; END;

ALTER TABLE frames ADD COLUMN boxes TEXT;  -- As JSON. They take the place of `focus`.
CREATE TRIGGER frame_boxed AFTER UPDATE OF boxes ON frames WHEN new.boxes IS NOT old.boxes
BEGIN UPDATE frames SET unreported = 1 WHERE n = new.n; END;

ALTER TABLE frames ADD COLUMN plainly_empty INTEGER NOT NULL DEFAULT 0;  -- By its cues alone.
-- The recent vectors that each picture model is fitted to, and the lessons they were taken for.
CREATE TABLE samples (
    scope TEXT PRIMARY KEY,
    lessons TEXT NOT NULL,
    count INTEGER NOT NULL,
    vectors BLOB NOT NULL
);

-- What the labels file has said of each frame, and the frame that each of its names first meant.
CREATE TABLE file_labels (frame TEXT PRIMARY KEY, label TEXT NOT NULL, species TEXT NOT NULL)
    WITHOUT ROWID;
CREATE TABLE first_named (path TEXT PRIMARY KEY, frame TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO first_named
    SELECT key, value FROM json_each((SELECT value FROM facts WHERE key = 'first_named'));
DELETE FROM facts WHERE key = 'first_named';
CREATE INDEX frames_path ON frames (path);

ALTER TABLE files ADD COLUMN time_source TEXT;
ALTER TABLE frames ADD COLUMN time_source TEXT;
-- Format 1 gave a file's own time in UTC, and no other time had a fraction of a second.
UPDATE files SET time_source = 'file' WHERE taken LIKE '%+00:00' AND abs(seconds - mtime) < 0.001;
UPDATE frames SET time_source = 'file' WHERE taken LIKE '%.%+00:00'
    OR (folder, path, taken) IN (SELECT folder, path, taken FROM files WHERE time_source = 'file');
CREATE INDEX frames_file_time ON frames (start_s) WHERE time_source = 'file';

ALTER TABLE frames ADD COLUMN pixels INTEGER;  -- A checksum that editing its tags does not change.
ALTER TABLE frames ADD COLUMN content TEXT;  -- Its file's SHA-256 after such an edit.
CREATE INDEX frames_pixels ON frames (pixels) WHERE pixels NOT NULL;
CREATE INDEX frames_content ON frames (content) WHERE content NOT NULL;

ALTER TABLE frames ADD COLUMN clip TEXT;  -- A core.clips.Clip, as JSON.
-- The features of a clip's samples, until its burst is over.
CREATE TABLE clip_samples (n INTEGER NOT NULL, at_s REAL NOT NULL, sight BLOB NOT NULL,
    PRIMARY KEY (n, at_s));

ALTER TABLE frames ADD COLUMN checked TEXT;  -- All that a detector saw, once it has looked.
ALTER TABLE frames ADD COLUMN foreground TEXT;  -- Those boxes that are people or new vehicles.
ALTER TABLE frames ADD COLUMN detected TEXT;
ALTER TABLE frames ADD COLUMN withheld INTEGER NOT NULL DEFAULT 0;
CREATE INDEX frames_checked ON frames (camera, seconds) WHERE checked NOTNULL;
CREATE INDEX frames_foreground ON frames (camera, seconds) WHERE foreground NOTNULL;
CREATE TABLE unscreened (burst INTEGER PRIMARY KEY);  -- Bursts that the detector may have to see.
CREATE TRIGGER burst_settled AFTER DELETE ON unsettled
BEGIN INSERT OR IGNORE INTO unscreened VALUES (old.burst); END;

-- A burst that shows an animal, or that a person has named.
CREATE TABLE visits (
    burst INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    frames TEXT NOT NULL,     -- A JSON list of the n of its best frames.
    embedder TEXT,            -- This and the next are NULL without a second look at those.
    vector TEXT,
    naming TEXT NOT NULL      -- As in its frames' records.
);
CREATE INDEX visits_camera ON visits (camera);
-- The newest answer about each visit. `named` is 0 if it was withdrawn.
CREATE TABLE namings (
    frame TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    named INTEGER NOT NULL,
    answer TEXT NOT NULL
);
CREATE TABLE visit_questions (
    id TEXT PRIMARY KEY,
    n INTEGER NOT NULL,
    camera TEXT NOT NULL,
    asked_at REAL NOT NULL,
    open INTEGER NOT NULL,
    is_check INTEGER NOT NULL
);
-- From the hub: what was named at other stations, and the species that were renamed.
CREATE TABLE examples (
    station TEXT NOT NULL,
    frame TEXT NOT NULL,
    embedder TEXT NOT NULL,
    species TEXT NOT NULL,
    vector TEXT NOT NULL,
    UNIQUE (station, frame)
);
CREATE TABLE renames (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;

-- Bursts whose row in `visits` is out of date, in the order of their changes.
CREATE TABLE visits_due (turn INTEGER PRIMARY KEY, burst INTEGER NOT NULL UNIQUE);
INSERT INTO visits_due (burst) SELECT DISTINCT burst FROM frames WHERE medium = 'picture'
    AND (p_animal > 0.5 OR id IN (SELECT frame FROM labels)) ORDER BY burst;
CREATE TRIGGER visit_changed AFTER UPDATE OF p_animal, verdict, burst, boxes, detected ON frames
WHEN new.medium = 'picture' AND (max(coalesce(old.p_animal, 0), coalesce(new.p_animal, 0)) > 0.5
    OR new.id IN (SELECT frame FROM labels) OR new.id IN (SELECT frame FROM namings))
    AND (new.p_animal > 0.5, new.verdict, new.burst, new.boxes, new.detected)
    IS NOT (old.p_animal > 0.5, old.verdict, old.burst, old.boxes, old.detected)
BEGIN REPLACE INTO visits_due (burst) VALUES (coalesce(old.burst, new.burst)), (new.burst); END;
CREATE TRIGGER visit_labelled AFTER INSERT ON labels BEGIN REPLACE INTO visits_due (burst)
    SELECT burst FROM frames WHERE id = new.frame AND medium = 'picture'; END;
CREATE TRIGGER visit_named AFTER INSERT ON namings BEGIN REPLACE INTO visits_due (burst)
    SELECT burst FROM frames WHERE id = new.frame AND medium = 'picture'; END;
"""

MIGRATIONS = [_FIRST + OUTBOX, _SECOND]
