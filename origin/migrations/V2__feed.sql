-- The feed: a trigger fills the outbox, and number_changes moves what has committed into the history.

CREATE FUNCTION random_name() RETURNS text LANGUAGE sql
RETURN left(md5(gen_random_uuid()::text), 16);

CREATE TABLE feed (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    source text NOT NULL DEFAULT 'origin-' || random_name(),
    epoch text NOT NULL DEFAULT random_name()
);
INSERT INTO feed DEFAULT VALUES;

-- Changes with no number yet. Row locks on links make the ids of one link rise in commit order.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    path text COLLATE "C" NOT NULL,
    host text COLLATE "C" NOT NULL,
    if_query text COLLATE "C" NOT NULL,
    old_row served_link,
    new_row served_link,
    takedown boolean NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX outbox_by_link ON outbox (path, host, if_query, id);
CREATE INDEX outbox_takedowns ON outbox (id) WHERE takedown;

-- The history, with no gap in seq. Rows numbered together share a mark. Row 0 is the empty table.
CREATE TABLE changes (
    seq bigint PRIMARY KEY,
    mark text NOT NULL,
    path text COLLATE "C" NOT NULL,
    host text COLLATE "C" NOT NULL,
    if_query text COLLATE "C" NOT NULL,
    new_row served_link,
    numbered_at timestamptz NOT NULL DEFAULT now()
) WITH (vacuum_truncate = false);
CREATE INDEX changes_by_link ON changes (path, host, if_query, seq);
INSERT INTO changes (seq, mark, path, host, if_query) VALUES (0, random_name(), '', '', '');

CREATE FUNCTION record_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    same_link constant boolean := TG_OP = 'UPDATE'
        AND (OLD.path, OLD.host, OLD.if_query) = (NEW.path, NEW.host, NEW.if_query);
BEGIN
    IF same_link THEN
        IF served(OLD) IS DISTINCT FROM served(NEW) THEN
            INSERT INTO outbox (path, host, if_query, old_row, new_row, takedown)
            VALUES (NEW.path, NEW.host, NEW.if_query, served(OLD), served(NEW), NEW.disabled OR NEW.status = 410);
        END IF;
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO outbox (path, host, if_query, old_row, takedown)
        VALUES (OLD.path, OLD.host, OLD.if_query, served(OLD), coalesce(OLD.expires_at > now(), true));
        INSERT INTO tombstones (path, host, if_query, ignore_case, account_id)
        VALUES (OLD.path, OLD.host, OLD.if_query, OLD.ignore_case, OLD.account_id)
        ON CONFLICT DO NOTHING;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO outbox (path, host, if_query, new_row, takedown)
        VALUES (NEW.path, NEW.host, NEW.if_query, served(NEW), false);
        IF NEW.if_query <> '' THEN
            PERFORM remember_query_names(NEW.path, NEW.host, NEW.if_query);
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION refuse_truncate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'TRUNCATE of % is refused, because proxies would never hear of it', TG_TABLE_NAME
        USING HINT = 'Use DELETE FROM links.';
END $$;

CREATE TRIGGER record_change AFTER INSERT OR UPDATE OR DELETE ON links FOR EACH ROW
WHEN (current_setting('carom.writes_own_outbox', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION record_change();

DO $$
DECLARE
    guarded regclass;
BEGIN
    FOR guarded IN SELECT relid FROM pg_partition_tree('links') LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER record_change', guarded);
    END LOOP;
    FOR guarded IN
        SELECT relid FROM pg_partition_tree('links')
        UNION SELECT unnest('{outbox, changes, feed, tombstones, query_names}'::regclass[])
    LOOP
        EXECUTE format('CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON %s EXECUTE FUNCTION refuse_truncate()', guarded);
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER refuse_truncate', guarded);
    END LOOP;
END $$;

-- Numbers one batch of committed changes and returns its size. Takedowns and the awaited link go first,
-- each after the earlier changes to the same link. With `if_head`, it acts only if the history ends there.
CREATE FUNCTION number_changes(
    if_head bigint DEFAULT NULL,
    awaited_path text DEFAULT NULL, awaited_host text DEFAULT NULL, awaited_if_query text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    batch_max constant integer := 500;
    -- A batch of takedowns stays small, but carries enough other changes that they cannot starve.
    riders_min constant integer := 16;
    batch_mark constant text := random_name();
    head bigint;
    urgent bigint[];
    oldest bigint[];
    numbered bigint;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'number_changes needs READ COMMITTED, to see what the last holder of its lock did';
    END IF;
    IF (SELECT min(id) FROM outbox) IS NULL THEN
        RETURN 0;
    END IF;
    PERFORM pg_advisory_xact_lock(1667330671, 2);
    SELECT max(seq) INTO head FROM changes;
    IF head <> if_head THEN
        RETURN 0;
    END IF;
    urgent := ARRAY(
        SELECT earlier.id
        FROM (
            SELECT path, host, if_query, max(id) AS id
            FROM (
                (SELECT path, host, if_query, id FROM outbox WHERE takedown ORDER BY id LIMIT batch_max)
                UNION ALL
                SELECT path, host, if_query, id FROM outbox
                WHERE (path, host, if_query) = (awaited_path, awaited_host, awaited_if_query)) wanted
            GROUP BY path, host, if_query) latest,
        LATERAL (
            SELECT id FROM outbox o
            WHERE (o.path, o.host, o.if_query) = (latest.path, latest.host, latest.if_query) OFFSET 0) earlier
        WHERE earlier.id <= latest.id);
    oldest := ARRAY(
        SELECT id FROM outbox ORDER BY id
        LIMIT CASE cardinality(urgent) WHEN 0 THEN batch_max ELSE greatest(cardinality(urgent), riders_min) END);
    WITH taken AS (DELETE FROM outbox WHERE id = ANY (urgent || oldest) RETURNING *)
    INSERT INTO changes (seq, mark, path, host, if_query, new_row)
    SELECT head + row_number() OVER (ORDER BY id NOT IN (SELECT unnest(urgent)), id),
        batch_mark, path, host, if_query, new_row
    FROM taken;
    GET DIAGNOSTICS numbered = ROW_COUNT;
    RETURN numbered;
END $$;

-- How a position relates to this database's history. origin/src/feed/history.rs explains the answers.
CREATE FUNCTION place_of(their_epoch text, their_seq bigint, their_mark text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    our_mark constant text := (SELECT mark FROM changes WHERE seq = their_seq);
BEGIN
    RETURN CASE
        WHEN their_epoch IS DISTINCT FROM (SELECT epoch FROM feed WHERE only_row) THEN
            CASE WHEN our_mark = their_mark THEN 'ancestor' ELSE 'foreign' END
        WHEN our_mark = coalesce(their_mark, our_mark) THEN 'held'
        WHEN their_seq < (SELECT min(seq) FROM changes) THEN 'pruned'
        WHEN their_mark IS NULL THEN 'ahead'
        ELSE 'forked'
    END;
END $$;
