-- Whether a script has sent all of a session's prompts, if that is known.
ALTER TABLE sessions ADD COLUMN scripted INTEGER;
-- The working tree that a session has last talked or edited in.
ALTER TABLE sessions ADD COLUMN last_workspace TEXT;
-- The session that holds the part of this one that is a copy.
ALTER TABLE sessions ADD COLUMN copy_of INTEGER;

-- The number of the trace that a line of a transcript has become, by a hash that the line's copies share.
CREATE TABLE fingerprints (fingerprint TEXT PRIMARY KEY, trace INTEGER NOT NULL) WITHOUT ROWID;
