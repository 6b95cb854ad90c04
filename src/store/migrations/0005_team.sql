-- A memory or a fix that a team shares. It outlives its record, so that what was forgotten does not come back.
CREATE TABLE shares (
    project INTEGER NOT NULL,
    -- The name of its file in the shared ref.
    key TEXT NOT NULL,
    -- Null once it is forgotten or unshared.
    row INTEGER UNIQUE,
    is_own INTEGER NOT NULL,
    is_unshared INTEGER NOT NULL,
    -- It may have changed here since the last sync.
    is_due INTEGER NOT NULL,
    -- The JSON of what the last sync has left: hashes, and no text.
    agreed TEXT NOT NULL,
    PRIMARY KEY (project, key)
);
CREATE INDEX shares_due ON shares (project) WHERE is_due;

-- The commit of the shared ref that each project has taken in.
CREATE TABLE syncs (project INTEGER PRIMARY KEY, head TEXT NOT NULL);
