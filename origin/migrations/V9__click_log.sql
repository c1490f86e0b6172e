-- Clicks one by one: the raw log, and those that wait to go into a Parquet file. Days are UTC.

-- carom never reads it, so it has no index. It has no default partition, which would forbid DETACH CONCURRENTLY.
CREATE TABLE click_log (
    time timestamptz NOT NULL,
    visitor bigint NOT NULL,
    bot boolean NOT NULL,
    pattern boolean NOT NULL,
    host text NOT NULL,
    path text NOT NULL,
    if_query text NOT NULL,
    referrer text NOT NULL,
    country text NOT NULL,
    agent text NOT NULL
) PARTITION BY RANGE (time);

-- Days are numbered from 1970. Unlike CREATE TABLE PARTITION OF, ATTACH lets the other days be read and written.
CREATE FUNCTION add_click_log_day(day integer) RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' SET datestyle = 'ISO' AS $$
DECLARE
    first date := date '1970-01-01' + day;
    name text := 'click_log_' || to_char(first, 'YYYYMMDD');
BEGIN
    IF to_regclass(name) IS NULL THEN
        LOCK TABLE ONLY click_log IN SHARE UPDATE EXCLUSIVE MODE;
        IF to_regclass(name) IS NULL THEN
            EXECUTE format('CREATE TABLE %I (LIKE click_log)', name);
            EXECUTE format('ALTER TABLE click_log ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', name, first, first + 1);
        END IF;
    END IF;
END $$;

-- A file that has been given its name and its clicks, which never change, but may not be in the store yet.
CREATE TABLE click_files (
    name text PRIMARY KEY,
    leased_until timestamptz NOT NULL
);

-- One day's clicks of one batch.
CREATE TABLE click_spool (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    spooled_at timestamptz NOT NULL DEFAULT now(),
    day integer NOT NULL,
    -- What the row counts for against limits.
    bytes integer NOT NULL,
    file text,
    -- For each of the batch's agents.
    bots boolean[] NOT NULL,
    batch bytea NOT NULL
);
-- It is read once, minutes later, so compressing it would only slow the intake.
ALTER TABLE click_spool ALTER batch SET STORAGE EXTERNAL;
CREATE INDEX click_spool_by_file ON click_spool (file, id) WHERE file IS NOT NULL;
CREATE INDEX click_spool_by_day ON click_spool (day, id) WHERE file IS NULL;

-- The name of a file to write: one whose writer has gone, else a new one of a day that is due, else NULL.
CREATE FUNCTION lease_click_file(lease interval, wait interval, bytes_max bigint, rows_max integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    chosen text;
    due integer;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1667330671, 90) THEN
        RETURN NULL;
    END IF;
    UPDATE click_files SET leased_until = now() + lease
    WHERE name = (SELECT name FROM click_files WHERE leased_until < now() ORDER BY leased_until LIMIT 1)
    RETURNING name INTO chosen;
    IF FOUND THEN
        RETURN chosen;
    END IF;
    SELECT day INTO due FROM click_spool WHERE file IS NULL GROUP BY day
    HAVING min(spooled_at) <= now() - wait OR sum(bytes) >= bytes_max OR count(*) >= rows_max
    ORDER BY min(spooled_at) LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- Random, so that no other database, or this one after a restore, writes over the file.
    chosen := format('date=%s/clicks-%s-%s.parquet', to_char(date '1970-01-01' + due, 'YYYY-MM-DD'),
        to_char(now() AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISS'), replace(gen_random_uuid()::text, '-', ''));
    INSERT INTO click_files VALUES (chosen, now() + lease);
    UPDATE click_spool SET file = chosen WHERE id = ANY (ARRAY(
        SELECT id FROM (
            SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before
            FROM click_spool WHERE file IS NULL AND day = due ORDER BY id LIMIT rows_max) oldest
        WHERE before < bytes_max));
    RETURN chosen;
END $$;
