-- Each checkout as it was last seen. Its remote may be another project's, and then joins nothing.
CREATE TABLE checkouts (
    root TEXT PRIMARY KEY,
    folder TEXT,
    remote TEXT,
    project INTEGER NOT NULL
) WITHOUT ROWID;

-- What rests on exit codes alone, until it has been derived again: the open failures of a project, and the
-- observations of a session after its trace number `done`.
CREATE TABLE outdated_projects (project INTEGER PRIMARY KEY);
INSERT INTO outdated_projects SELECT DISTINCT project FROM sessions;
CREATE TABLE outdated_sessions (session INTEGER PRIMARY KEY, done INTEGER NOT NULL);
INSERT INTO outdated_sessions SELECT id, 0 FROM sessions;
