-- Creating and importing links, many to a statement.

-- Links in their JSON form, with the columns that only an origin has, as rows.
CREATE FUNCTION link_rows(given jsonb) RETURNS TABLE (
    place bigint, account_id bigint, host text, path text, if_query text, ignore_case boolean, target text, status integer,
    forward_query boolean, not_before timestamptz, expires_at timestamptz, max_age bigint, edge_max_age bigint,
    stale_while_revalidate bigint, disabled boolean, rank integer, created_at timestamptz, title text, tags text[],
    page_token text, hidden_target text, password_hash text, viewers text[], max_clicks bigint
) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT ordinality - 1, account_id, coalesce(host, '') COLLATE "C", coalesce(path, '~' || pattern) COLLATE "C",
        coalesce(if_query, '') COLLATE "C", coalesce(ignore_case, false),
        coalesce((SELECT pages_url FROM shortener WHERE only_row) || CASE WHEN target IS NULL THEN '/p/' ELSE '/go/' END || page_token, target),
        coalesce(status, 302), coalesce(forward_query, false),
        to_timestamp(not_before), to_timestamp(expires_at), max_age, edge_max_age, stale_while_revalidate,
        coalesce(disabled, false), coalesce(rank, 0), to_timestamp(created_at), title, coalesce(tags, '{}'),
        page_token, CASE WHEN page_token IS NOT NULL THEN target END, password_hash, viewers, max_clicks
    FROM ROWS FROM (jsonb_to_recordset(given) AS (
        account_id bigint, host text, path text, pattern text, if_query text, ignore_case boolean, target text, status integer,
        forward_query boolean, not_before bigint, expires_at bigint, max_age bigint, edge_max_age bigint,
        stale_while_revalidate bigint, disabled boolean, rank integer, created_at bigint, title text, tags text[],
        page_token text, password_hash text, viewers text[], max_clicks bigint)
    ) WITH ORDINALITY;
END;

-- The row of a key, if there is one.
CREATE FUNCTION link_at(path text, host text, if_query text) RETURNS SETOF links LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM links l
    WHERE link_family(l.path) = link_family(link_at.path) AND (l.path, l.host, l.if_query) = (link_at.path, link_at.host, link_at.if_query)
    OFFSET 0;
END;

-- Whether one request can fit both hosts.
CREATE FUNCTION hosts_overlap(a text, b text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN a = '' OR b = '' OR a = b
    OR starts_with(a, '*') AND starts_with(reverse(b), reverse(substr(a, 2)))
    OR starts_with(b, '*') AND starts_with(reverse(a), reverse(substr(b, 2)));

-- The lock that create_links takes for each of its links.
CREATE FUNCTION lock_family(path text) RETURNS boolean LANGUAGE sql
RETURN pg_advisory_xact_lock(1667330672, hashtext(link_family(path))) IS NOT NULL;

-- Whether a link of the API would take requests from another account's link or pattern, or from a link that was
-- deleted or taken down. With `may_refine` it may take them from the owner's own. The caller holds the family's lock.
-- A family of 1,000 links is full, which bounds the search.
CREATE FUNCTION has_rival(owner bigint, new_path text, new_host text, new_query text, ignores_case boolean, may_refine boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT count(*) = 1000 OR coalesce(bool_or(
            hosts_overlap(host, new_host) AND (rtrim(path, '/') = new_path OR ignore_case OR ignores_case)
            AND (account_id <> owner OR NOT may_refine OR banned OR deleted AND if_query = new_query)), false)
        FROM (
            SELECT path, host, if_query, ignore_case, account_id, ban_id IS NOT NULL AS banned, false AS deleted
            FROM links WHERE link_family(path) = link_family(new_path)
            UNION ALL
            SELECT path, host, if_query, ignore_case, account_id, false, true
            FROM tombstones WHERE link_family(path) = link_family(new_path)
            LIMIT 1000) family)
    -- Only patterns that spell the alias out count, or a catch-all would take every name.
    OR may_refine AND EXISTS (
        SELECT FROM unnest(ARRAY['', '/*']) ending, LATERAL (
            SELECT host, account_id, ban_id FROM links
            WHERE link_family(path) = '~' AND pattern_shape(path) = '~' || lower(new_path) || ending LIMIT 1000) pattern
        WHERE hosts_overlap(host, new_host) AND (account_id <> owner OR ban_id IS NOT NULL));
END $$;

-- Whether an imported link with a host or an if_query would stand in front of a plain one that it must leave alone.
-- It asks less than has_rival, since one path of a file may have many thousands of links.
CREATE FUNCTION stands_in_front(owner bigint, new_path text, new_query text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM link_at(new_path, '', '') WHERE account_id <> owner OR ban_id IS NOT NULL)
        OR EXISTS (SELECT FROM tombstones WHERE (path, host, if_query) = (new_path, '', '') AND (account_id <> owner OR new_query = ''));
END $$;

-- Inserts the links that neither exist nor ever did, but for those at the places `left_out`, and returns their rows.
-- `owner` is for links that name no account.
CREATE FUNCTION insert_missing_links(owner bigint, given jsonb, left_out bigint[]) RETURNS links[] LANGUAGE plpgsql AS $$
DECLARE
    added links[];
BEGIN
    -- One statement for the outbox is much cheaper than the triggers for each row.
    PERFORM set_config('carom.writes_own_outbox', 'on', true);
    WITH inserted AS (
        INSERT INTO links (account_id, host, path, if_query, ignore_case, target, status, forward_query, not_before,
            expires_at, max_age, edge_max_age, stale_while_revalidate, disabled, rank, created_at, title, tags,
            page_token, hidden_target, password_hash, viewers, max_clicks)
        SELECT coalesce(account_id, owner), host, path, if_query, ignore_case, target, status, forward_query, not_before,
            expires_at, max_age, edge_max_age, stale_while_revalidate, disabled, rank, coalesce(created_at, now()), title, tags,
            page_token, hidden_target, password_hash, viewers, max_clicks
        FROM link_rows(given) link
        WHERE place <> ALL (left_out) AND NOT EXISTS (
            SELECT FROM tombstones t
            WHERE (t.path, t.host, t.if_query) = (link.path, link.host, link.if_query) OFFSET 0)
        ON CONFLICT DO NOTHING
        RETURNING links AS link)
    SELECT coalesce(array_agg(link), '{}') INTO added FROM inserted;
    PERFORM set_config('carom.writes_own_outbox', '', true);
    -- The insert may have waited for a delete, whose tombstone only a later statement can see.
    IF EXISTS (
        SELECT FROM unnest(added) link, LATERAL (
            SELECT FROM tombstones t
            WHERE (t.path, t.host, t.if_query) = (link.path, link.host, link.if_query) OFFSET 0) buried)
    THEN
        RAISE serialization_failure USING MESSAGE = 'a link was deleted while it was being inserted';
    END IF;
    INSERT INTO outbox (path, host, if_query, new_row, takedown)
    SELECT path, host, if_query, served(link), false FROM unnest(added) link;
    PERFORM remember_query_names(path, host, if_query) FROM unnest(added) WHERE if_query <> '';
    RETURN added;
END $$;

-- Inserts the links that are missing and that no ban covers, and returns how many.
CREATE FUNCTION import_links(owner bigint, actor text, given jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    may_be_banned constant boolean := hold_off_bans(ARRAY[owner]);
    refused bigint[] := '{}';
    added links[];
BEGIN
    IF may_be_banned OR jsonb_path_exists(given, '$[*] ? (exists(@.host) || exists(@.if_query))') THEN
        refused := ARRAY(
            SELECT place FROM link_rows(given)
            WHERE may_be_banned AND ban_for(owner, target) IS NOT NULL OR host || if_query <> '' AND stands_in_front(owner, path, if_query));
    END IF;
    added := insert_missing_links(owner, given, refused);
    INSERT INTO audit (actor, action, account_id, details)
    SELECT actor, 'import', owner, jsonb_build_object('links', array_agg(host || path || rtrim('?' || if_query, '?')))
    FROM unnest(added) HAVING count(*) > 0;
    RETURN cardinality(added);
END $$;

-- How each given link compares with what is stored under its key. origin/src/import/mod.rs explains the answers.
CREATE FUNCTION compare_links(owner bigint, given jsonb) RETURNS TABLE (place bigint, standing text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT link.place, CASE
        WHEN old.id IS NULL AND EXISTS (
            SELECT FROM tombstones t WHERE (t.path, t.host, t.if_query) = (link.path, link.host, link.if_query) OFFSET 0)
        THEN 'deleted'
        WHEN old.account_id <> owner THEN 'foreign'
        WHEN old.disabled AND NOT link.disabled THEN 'disabled'
        WHEN (old.ignore_case, old.target, old.status, old.forward_query, old.not_before, old.expires_at, old.max_age,
            old.edge_max_age, old.stale_while_revalidate, old.disabled, old.rank) IS NOT DISTINCT FROM
            (link.ignore_case, link.target, link.status, link.forward_query, link.not_before, link.expires_at, link.max_age,
            link.edge_max_age, link.stale_while_revalidate, link.disabled, link.rank)
        THEN CASE WHEN link.title <> coalesce(old.title, '') OR link.tags NOT IN (old.tags, '{}') THEN 'retitled' ELSE 'same' END
        WHEN old.ban_id IS NOT NULL OR ban_for(owner, link.target) IS NOT NULL THEN 'banned'
        WHEN old.id IS NULL AND link.host || link.if_query <> '' AND stands_in_front(owner, link.path, link.if_query) THEN 'in_front'
        WHEN old.id IS NULL THEN 'missing'
        WHEN old.page_token IS NOT NULL THEN 'guarded'
        ELSE 'different'
    END
    FROM link_rows(given) link LEFT JOIN LATERAL link_at(link.path, link.host, link.if_query) old ON true;
END;

-- Gives the owner's links the answers of those at `places`, and returns how many. A takedown stays.
CREATE FUNCTION replace_links(owner bigint, actor text, given jsonb, places bigint[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    may_be_banned constant boolean := hold_off_bans(ARRAY[owner]);
    link record;
    replaced bigint := 0;
BEGIN
    PERFORM acting_as(actor);
    FOR link IN SELECT * FROM link_rows(given) WHERE place = ANY (places) LOOP
        CONTINUE WHEN may_be_banned AND ban_for(owner, link.target) IS NOT NULL;
        UPDATE links l
        SET (ignore_case, target, status, forward_query, not_before, expires_at, max_age, edge_max_age,
            stale_while_revalidate, disabled, rank, title, tags) =
            (link.ignore_case, link.target, link.status, link.forward_query, link.not_before, link.expires_at, link.max_age,
            link.edge_max_age, link.stale_while_revalidate, link.disabled, link.rank, coalesce(link.title, l.title),
            coalesce(nullif(link.tags, '{}'), l.tags))
        WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
            AND l.account_id + 0 = owner AND (link.disabled OR NOT l.disabled) AND l.ban_id + 0 IS NULL AND l.page_token IS NULL;
        replaced := replaced + FOUND::integer;
    END LOOP;
    RETURN replaced;
END $$;

-- Creates links of any accounts in one transaction. origin/src/api/queue.rs explains the input and the outcomes,
-- and sees to it that no two links of a call could get in each other's way.
CREATE FUNCTION create_links(given jsonb) RETURNS TABLE (place bigint, outcome text, reason text, link links) LANGUAGE plpgsql AS $$
DECLARE
    may_be_banned boolean;
    item record;
    left_out bigint[] := '{}';
    added links[];
BEGIN
    may_be_banned := hold_off_bans(ARRAY(SELECT (each ->> 'account_id')::bigint FROM jsonb_array_elements(given) each));
    -- In order, so that two calls cannot deadlock.
    PERFORM pg_advisory_xact_lock(1667330672, hash) FROM (
        SELECT DISTINCT hashtext(name) AS hash
        FROM jsonb_to_recordset(given) AS each (path text, target text, claim text, reuse boolean),
            unnest(ARRAY[link_family(path), claim, CASE WHEN reuse THEN target END]) name
        WHERE name IS NOT NULL ORDER BY 1) locks;
    FOR item IN
        SELECT new.*, extra.* FROM link_rows(given) new,
            jsonb_to_record(given -> new.place::integer) AS extra (chosen boolean, reuse boolean, claim text)
    LOOP
        place := item.place; outcome := NULL; reason := NULL; link := NULL;
        IF item.claim IS NOT NULL THEN
            SELECT 'claimed' INTO outcome FROM idempotency WHERE claim = item.claim;
        END IF;
        IF outcome IS NULL AND may_be_banned THEN
            SELECT 'banned', b.reason INTO outcome, reason FROM bans b
            WHERE id = (SELECT ban_for(item.account_id, coalesce(item.hidden_target, item.target)));
        END IF;
        IF outcome IS NULL AND item.reuse THEN
            SELECT * INTO link FROM links l
            WHERE l.ban_id IS NULL AND left(target_key(coalesce(l.hidden_target, l.target)), 64) COLLATE "C" = left(target_key(item.target), 64)
                AND l.account_id = item.account_id AND hashtext(l.target) = hashtext(item.target)
                AND (l.target, l.host, l.if_query, l.status, l.forward_query, l.ignore_case, l.disabled, l.not_before) IS NOT DISTINCT FROM
                    (item.target, item.host, item.if_query, item.status, item.forward_query, item.ignore_case, item.disabled, item.not_before)
                AND coalesce(l.expires_at > now(), true) AND starts_with(l.path, '/') AND (NOT item.chosen OR l.path = item.path)
            LIMIT 1;
            outcome := CASE WHEN FOUND THEN 'reused' END;
        END IF;
        IF outcome IS NULL AND has_rival(item.account_id, item.path, item.host, item.if_query, item.ignore_case, item.chosen) THEN
            outcome := 'taken';
        END IF;
        IF outcome IS NOT NULL THEN
            left_out := left_out || item.place;
            RETURN NEXT;
        END IF;
    END LOOP;
    added := insert_missing_links(NULL, given, left_out);
    RETURN QUERY
    WITH made AS (
        SELECT ordinality - 1 AS place, each.*, new
        FROM ROWS FROM (jsonb_to_recordset(given) AS (path text, actor text, claim text, fingerprint text)) WITH ORDINALITY each
        JOIN unnest(added) new ON new.path = each.path),
    claimed AS (
        INSERT INTO idempotency (claim, fingerprint, path, host, if_query)
        SELECT claim, fingerprint, path, (new).host, (new).if_query FROM made WHERE claim IS NOT NULL),
    logged AS (
        INSERT INTO audit (actor, action, account_id, path, host, if_query, details)
        SELECT actor, 'create', (new).account_id, path, (new).host, (new).if_query, jsonb_build_object('before', '{}'::jsonb, 'after', audited(new))
        FROM made)
    SELECT made.place, 'created', NULL, new FROM made;
END $$;
