-- The projects whose latest checks have yet to get their runs.
CREATE TABLE runless_projects (project INTEGER PRIMARY KEY);
INSERT INTO runless_projects SELECT DISTINCT project FROM sessions;
