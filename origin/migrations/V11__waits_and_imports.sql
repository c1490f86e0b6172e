-- ?wait numbers only what it must, and an import minds trailing slashes and letter case (see links_behind).

-- Numbers a link's waiting changes ahead of any backlog, and gives the seq of its latest change. A pruned change is no
-- later than the last one pruned. If a reader was quicker, nothing is numbered: that would be a batch of the backlog,
-- which the next takedown could not pass.
CREATE FUNCTION number_link(its_path text, its_host text, its_if_query text, OUT numbered boolean, OUT latest bigint)
LANGUAGE plpgsql AS $$
BEGIN
    numbered := false;
    -- The second look is under the lock of number_changes.
    FOR look IN 1..2 LOOP
        EXIT WHEN NOT EXISTS (SELECT FROM outbox WHERE (path, host, if_query) = (its_path, its_host, its_if_query));
        IF look = 1 THEN
            PERFORM pg_advisory_xact_lock(1667330671, 2);
        ELSE
            numbered := number_changes(NULL, its_path, its_host, its_if_query) > 0;
        END IF;
    END LOOP;
    latest := coalesce(
        (SELECT max(seq) FROM (SELECT seq FROM changes WHERE (path, host, if_query) = (its_path, its_host, its_if_query) OFFSET 0) own),
        (SELECT min(seq) - 1 FROM changes));
END $$;

-- The paths of the links that an imported link would take requests from, and must leave alone. Unlike has_rival it
-- looks only at links with no if_query, and with no host or the same one, since one path of a file may have many
-- thousands of others.
CREATE FUNCTION links_behind(owner bigint, new_path text, new_host text, new_query text) RETURNS SETOF text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT path FROM (
        -- The same path. Only this is asked of a pattern, whose family is all patterns.
        SELECT path, ignore_case, account_id <> owner OR ban_id IS NOT NULL AS is_kept
        FROM link_at(new_path, '', '') WHERE new_host || new_query <> ''
        UNION ALL
        SELECT path, ignore_case, account_id <> owner OR new_query = ''
        FROM tombstones WHERE (path, host, if_query) = (new_path, '', '') AND new_host || new_query <> ''
        UNION ALL
        SELECT kin.* FROM (SELECT '' UNION ALL SELECT new_host WHERE new_host <> '') hosts (name), LATERAL (
            SELECT path, ignore_case, account_id <> owner OR ban_id IS NOT NULL
            FROM links WHERE link_family(path) = link_family(new_path) AND host = hosts.name AND if_query = '' OFFSET 0) kin
        WHERE starts_with(new_path, '/')
        UNION ALL
        SELECT path, ignore_case, account_id <> owner
        FROM (SELECT * FROM tombstones WHERE link_family(path) = link_family(new_path) LIMIT 1000) kin
        WHERE starts_with(new_path, '/') AND host IN ('', new_host) AND if_query = ''
        OFFSET 0) near
    WHERE is_kept AND (rtrim(path, '/') = rtrim(new_path, '/') OR ignore_case AND lower(rtrim(path, '/')) = lower(rtrim(new_path, '/')));
END;

-- Inserts the links that are missing, that no ban covers and that stand in front of none, and returns how many.
CREATE OR REPLACE FUNCTION import_links(owner bigint, actor text, given jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    may_be_banned constant boolean := hold_off_bans(ARRAY[owner]);
    refused constant bigint[] := ARRAY(
        SELECT place FROM link_rows(given) link
        WHERE may_be_banned AND ban_for(owner, target) IS NOT NULL
            OR EXISTS (SELECT FROM links_behind(owner, link.path, link.host, link.if_query)));
    added links[];
BEGIN
    added := insert_missing_links(owner, given, refused);
    INSERT INTO audit (actor, action, account_id, details)
    SELECT actor, 'import', owner, jsonb_build_object('links', array_agg(host || path || rtrim('?' || if_query, '?')))
    FROM unnest(added) HAVING count(*) > 0;
    RETURN cardinality(added);
END $$;

-- How each given link compares with what is stored under its key. origin/src/import/mod.rs explains the answers.
CREATE OR REPLACE FUNCTION compare_links(owner bigint, given jsonb) RETURNS TABLE (place bigint, standing text) LANGUAGE sql STABLE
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
        WHEN old.id IS NULL AND EXISTS (SELECT FROM links_behind(owner, link.path, link.host, link.if_query)) THEN 'in_front'
        WHEN old.id IS NULL THEN 'missing'
        WHEN old.page_token IS NOT NULL THEN 'guarded'
        ELSE 'different'
    END
    FROM link_rows(given) link LEFT JOIN LATERAL link_at(link.path, link.host, link.if_query) old ON true;
END;

DROP FUNCTION stands_in_front;
