CREATE TABLE projects (
    id INTEGER PRIMARY KEY,
    root TEXT NOT NULL,
    remote TEXT
);

-- Everything that a project has been recognised by: remotes, paths, its .git folder, its first commit.
CREATE TABLE project_keys (
    key TEXT NOT NULL,
    project INTEGER NOT NULL,
    PRIMARY KEY (key, project)
) WITHOUT ROWID;

-- An agent's conversation, or a terminal.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    workspace TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    active_at INTEGER NOT NULL,
    ended_at INTEGER,
    traces INTEGER NOT NULL DEFAULT 0,
    -- The number of the last trace that episodes, observations and the summary cover.
    derived INTEGER NOT NULL DEFAULT 0,
    UNIQUE (name, project)
);
CREATE INDEX sessions_by_activity ON sessions (project, active_at);

-- `body` is the JSON of the Rust type that `kind` names. `key` and `open` are derived from it.
CREATE TABLE records (
    row INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    number INTEGER NOT NULL,
    global_id TEXT NOT NULL,
    project INTEGER NOT NULL,
    session INTEGER,
    at INTEGER NOT NULL,
    key TEXT,
    open INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (kind, number),
    UNIQUE (global_id, project)
);
CREATE INDEX records_by_time ON records (project, kind, at);
CREATE INDEX records_by_session ON records (session, kind, number) WHERE session IS NOT NULL;
CREATE INDEX records_by_key ON records (project, kind, key, at) WHERE key IS NOT NULL;
CREATE INDEX records_open ON records (project, kind, at) WHERE open;

-- The last number of each kind, so that none is used twice; and other tallies.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

-- How far each source of traces has been read.
CREATE TABLE cursors (source TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;

-- The searchable form of a record. It can be rebuilt from `records`.
CREATE TABLE documents (
    row INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    kind TEXT NOT NULL,
    number INTEGER NOT NULL,
    session INTEGER,
    turn INTEGER,
    at INTEGER NOT NULL,
    length INTEGER NOT NULL,
    labels TEXT NOT NULL,
    terms TEXT NOT NULL
);
CREATE TABLE document_totals (
    project INTEGER NOT NULL,
    kind TEXT NOT NULL,
    documents INTEGER NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (project, kind)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE postings USING fts5(tokens, content='', detail=none, columnsize=0, tokenize='ascii');
-- Enough to hold the terms of one batch of an import, which then makes one segment.
INSERT INTO postings (postings, rank) VALUES ('hashsize', 33554432);

-- A session with traces that nothing has been derived from yet.
CREATE TABLE jobs (
    session INTEGER PRIMARY KEY,
    queued_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT
);

-- Deliveries of a memory (the event `shown`), and what was said of it.
CREATE TABLE feedback (
    id INTEGER PRIMARY KEY,
    memory INTEGER NOT NULL,
    event TEXT NOT NULL,
    delivery TEXT,
    agent TEXT NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX feedback_by_memory ON feedback (memory);
