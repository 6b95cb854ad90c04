-- Projects with a failure that was stored after newer traces, which may hold its pass. Those up to the time
-- `at` and the row `row` have been looked at.
CREATE TABLE late_failures (project INTEGER PRIMARY KEY, at INTEGER NOT NULL, row INTEGER NOT NULL);

-- Sessions that may hold Codex's code-mode scripts as commands, until those are deleted.
CREATE TABLE scripted_sessions (session INTEGER PRIMARY KEY);
INSERT INTO scripted_sessions SELECT id FROM sessions WHERE agent = 'codex';

-- Transcripts are read once more, for the exit codes and the prompts that were passed over.
DELETE FROM cursors WHERE source LIKE 'transcript %.jsonl%';
