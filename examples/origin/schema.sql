-- Edit `links` with any SQLite client. The triggers turn each write into a change for the fleet.

PRAGMA journal_mode = WAL;

-- A proxy refuses a whole batch for one bad link, so keep bad links out here.
CREATE TABLE IF NOT EXISTS links (
    path TEXT PRIMARY KEY NOT NULL
        CHECK (path GLOB '/*' AND path NOT GLOB '*[^A-Za-z0-9/._~-]*' AND length(path) <= 2048),
    target TEXT NOT NULL
        CHECK ((target GLOB 'http://[A-Za-z0-9]*' OR target GLOB 'https://[A-Za-z0-9]*')
            AND target NOT GLOB '*[^!-~]*' AND length(target) <= 2048),
    status INTEGER NOT NULL DEFAULT 302 CHECK (status IN (301, 302, 303, 307, 308)),
    disabled INTEGER NOT NULL DEFAULT 0 CHECK (disabled IN (0, 1))
);

CREATE VIEW IF NOT EXISTS lines AS
SELECT path, json_object(
    'path', path, 'target', target, 'status', status,
    'disabled', json(CASE WHEN disabled THEN 'true' ELSE 'false' END)
) AS line
FROM links;

-- SQLite has one writer at a time, so changes commit in the order of their numbers.
-- Old rows may be deleted; a proxy that needs them gets a snapshot.
CREATE TABLE IF NOT EXISTS changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, line TEXT NOT NULL);

-- After restoring a backup, start a new history: UPDATE feed SET epoch = hex(randomblob(8));
CREATE TABLE IF NOT EXISTS feed (source TEXT NOT NULL, epoch TEXT NOT NULL);
INSERT INTO feed
SELECT 'sqlite-' || hex(randomblob(4)), hex(randomblob(8)) WHERE NOT EXISTS (SELECT * FROM feed);

CREATE TRIGGER IF NOT EXISTS inserted AFTER INSERT ON links BEGIN
    INSERT INTO changes (line) SELECT line FROM lines WHERE path = new.path;
END;

CREATE TRIGGER IF NOT EXISTS updated AFTER UPDATE ON links BEGIN
    INSERT INTO changes (line)
    SELECT json_object('path', old.path, 'deleted', json('true')) WHERE old.path <> new.path;
    INSERT INTO changes (line) SELECT line FROM lines WHERE path = new.path;
END;

CREATE TRIGGER IF NOT EXISTS deleted AFTER DELETE ON links BEGIN
    INSERT INTO changes (line) VALUES (json_object('path', old.path, 'deleted', json('true')));
END;
