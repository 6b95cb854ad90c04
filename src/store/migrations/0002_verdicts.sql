-- Each checkout as it was last seen. Its remote may be another project's, and then joins nothing.
CREATE TABLE checkouts (
    root TEXT PRIMARY KEY,
    folder TEXT,
    remote TEXT,
    project INTEGER NOT NULL
) WITHOUT ROWID;

-- The sessions whose observations rest on exit codes alone, until they have been derived again.
CREATE TABLE outdated (session INTEGER PRIMARY KEY);
INSERT INTO outdated SELECT id FROM sessions;
INSERT INTO counters SELECT 'outdated failures', 1 FROM sessions LIMIT 1;
