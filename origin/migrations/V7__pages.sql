-- Attempts at links' passwords, counted for all origins. origin/src/pages/password.rs names the counters.

CREATE TABLE password_attempts (
    counter bytea PRIMARY KEY,
    used integer NOT NULL,
    ends_at timestamptz NOT NULL
);
CREATE INDEX password_attempts_by_age ON password_attempts (ends_at);

-- The seconds until every counter is under its limit, or null if they are now.
CREATE FUNCTION wait_for_attempt(counters bytea[], limits integer[]) RETURNS double precision LANGUAGE sql STABLE
RETURN (
    SELECT extract(epoch FROM max(ends_at) - now()) FROM password_attempts
    WHERE counter = ANY (counters) AND ends_at > now() AND used >= limits[array_position(counters, counter)]);

-- Counts an attempt on every counter, or on none and returns the wait. The first counter is the link's,
-- and its lock covers the others.
CREATE FUNCTION take_attempt(counters bytea[], limits integer[], period interval) RETURNS double precision LANGUAGE plpgsql AS $$
DECLARE
    wait double precision;
BEGIN
    PERFORM pg_advisory_xact_lock(1667330673, hashtext(counters[1]::text));
    wait := wait_for_attempt(counters, limits);
    IF wait IS NULL THEN
        INSERT INTO password_attempts AS old SELECT unnest(counters), 1, now() + period
        ON CONFLICT (counter) DO UPDATE SET
            used = CASE WHEN old.ends_at > now() THEN old.used + 1 ELSE 1 END,
            ends_at = CASE WHEN old.ends_at > now() AND old.used > 0 THEN old.ends_at ELSE excluded.ends_at END;
        -- Each attempt clears more ended counters than it can add.
        DELETE FROM password_attempts WHERE counter = ANY (ARRAY(
            SELECT counter FROM password_attempts WHERE ends_at <= now()
            ORDER BY ends_at LIMIT 4 * cardinality(counters) FOR UPDATE SKIP LOCKED));
    END IF;
    RETURN wait;
END $$;

CREATE FUNCTION refund_attempt(counters bytea[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1667330673, hashtext(counters[1]::text));
    UPDATE password_attempts SET used = used - 1 WHERE counter = ANY (counters) AND used > 0;
END $$;
