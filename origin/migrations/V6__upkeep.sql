-- Background work. Each call is one small batch, returns its size, and does nothing while another origin is at it.

CREATE FUNCTION advance_bans(rows_max integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    ban bigint;
    done bigint := 0;
BEGIN
    IF pg_try_advisory_xact_lock(1667330671, 4) THEN
        FOR ban IN SELECT id FROM bans WHERE state IN ('sweeping', 'lifting') ORDER BY blocklist IS NOT NULL, id LIMIT rows_max LOOP
            done := done + 1 + advance_ban(ban, rows_max);
            EXIT WHEN done >= rows_max;
        END LOOP;
    END IF;
    RETURN done;
END $$;

-- A disabled link stays, so that its path keeps answering 410 and no pattern takes it over.
CREATE FUNCTION clean_up(rows_max integer, keep_expired interval, keep_audit interval) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    link record;
    done bigint := 0;
    deleted bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1667330671, 5) THEN
        RETURN 0;
    END IF;
    PERFORM acting_as('cleanup');
    FOR link IN
        SELECT path, host, if_query FROM links WHERE expires_at < now() - keep_expired AND NOT disabled
        LIMIT rows_max FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM links l
        WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query);
        done := done + 1;
    END LOOP;
    DELETE FROM idempotency WHERE claim = ANY (ARRAY(
        SELECT claim FROM idempotency WHERE created_at < now() - interval '24 hours' LIMIT rows_max));
    GET DIAGNOSTICS deleted = ROW_COUNT;
    done := done + deleted;
    DELETE FROM audit WHERE id = ANY (ARRAY(
        SELECT id FROM (SELECT id, at FROM audit ORDER BY id LIMIT rows_max) oldest WHERE at < now() - keep_audit));
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN done + deleted;
END $$;

-- Points the links that the pages serve at a new pages_url.
CREATE FUNCTION move_pages(rows_max integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    moving shortener;
    link record;
    last text;
    done bigint := 0;
BEGIN
    SELECT * INTO moving FROM shortener WHERE only_row AND pages_moved_to IS NOT NULL FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        FOR link IN SELECT * FROM links WHERE page_token > moving.pages_moved_to ORDER BY page_token LIMIT rows_max LOOP
            UPDATE links l SET target = moving.pages_url || substring(target FROM '/[^/]+/[^/]+$')
            WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
                AND l.page_token || '' = link.page_token;
            last := link.page_token;
            done := done + 1;
        END LOOP;
        UPDATE shortener SET pages_moved_to = last WHERE only_row;
    END IF;
    RETURN done;
END $$;
