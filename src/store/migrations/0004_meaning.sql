-- The meaning of each passage of a record. It can be rebuilt from `records`, given the model.
CREATE TABLE vectors (
    row INTEGER NOT NULL,
    -- A hash of the passage.
    passage TEXT NOT NULL,
    project INTEGER NOT NULL,
    kind TEXT NOT NULL,
    session INTEGER,
    at INTEGER NOT NULL,
    signs BLOB NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (row, passage)
);
-- A search reads this alone, and then the few vectors whose signs are closest.
CREATE INDEX vectors_by_kind ON vectors (project, kind, at, row, signs);
CREATE INDEX vectors_of_turns ON vectors (session, row) WHERE kind = 'trace';

-- A record with a passage that has no vector yet. History comes after what was written on purpose.
CREATE TABLE embedding_jobs (row INTEGER PRIMARY KEY, is_history INTEGER NOT NULL);
CREATE INDEX embedding_jobs_in_order ON embedding_jobs (is_history, row DESC);
INSERT INTO embedding_jobs SELECT row, kind != 'memory' FROM documents WHERE kind IN ('memory', 'summary') OR turn NOT NULL;
INSERT INTO embedding_jobs SELECT row, 0 FROM records
    WHERE kind IN ('task', 'handoff') OR kind = 'observation' AND body ->> 'finding' = 'fix';
