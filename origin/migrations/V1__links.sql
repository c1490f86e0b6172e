-- Accounts, keys and links.

CREATE TABLE accounts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO accounts (name) VALUES ('default');

CREATE TABLE api_keys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    sha256 bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The owner of links that are seeded or inserted by hand.
CREATE FUNCTION first_account() RETURNS bigint LANGUAGE sql STABLE
RETURN coalesce((SELECT account_id FROM api_keys ORDER BY id LIMIT 1), (SELECT min(id) FROM accounts));

-- The paths that differ only in case, trailing slashes or trailing punctuation, as carom_link::Family has it.
-- A pattern is stored as its text after a tilde, and all patterns are one family.
CREATE FUNCTION link_family(path text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN starts_with(path COLLATE "C", '~') THEN '~'
    WHEN path COLLATE "C" NOT LIKE '%\%%' THEN lower(rtrim(path COLLATE "C", ']/.,;:!)'''))
    ELSE lower(regexp_replace(path COLLATE "C", '(?:[]/.,;:!)'']|%22|%3E|%3F)+$', ''))
END;

-- What the index knows of a pattern: no letter case, no names, no trailing slash, and 8 bytes of the text before a star.
CREATE FUNCTION pattern_shape(path text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(
    regexp_replace(regexp_replace(lower(path COLLATE "C"), '/$', ''), '/:[a-z_][a-z0-9_]*(?=/|$)', '/:', 'g'),
    '(/[^/]{8})[^/]+\*$', '\1*');

CREATE FUNCTION is_canonical_query(query text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    pairs text[] := string_to_array(query, '&');
    unit constant text := '(?:[]!$''()./0-9:;@A-Z[_a-z~-]|%(?:[0189A-F][0-9A-F]|2[02356ABC]|3[C-F]|5[CE]|60|7[BCDF]))';
BEGIN
    RETURN cardinality(pairs) <= 32 AND pairs = ARRAY(
        SELECT DISTINCT pair COLLATE "C" FROM unnest(pairs) pair
        WHERE pair COLLATE "C" ~ format('^(?:%1$s+|%1$s*=%1$s+)$', unit) ORDER BY 1);
END $$;

-- A key has one spelling, so that two rows are never the same link. An absent host or if_query is ''.
CREATE TABLE links (
    id bigint GENERATED ALWAYS AS IDENTITY,
    account_id bigint NOT NULL DEFAULT first_account(),
    created_at timestamptz NOT NULL DEFAULT now(),
    host text COLLATE "C" NOT NULL DEFAULT '',
    path text COLLATE "C" NOT NULL,
    if_query text COLLATE "C" NOT NULL DEFAULT '',
    ignore_case boolean NOT NULL DEFAULT false,
    target text COLLATE "C",
    status integer NOT NULL DEFAULT 302,
    forward_query boolean NOT NULL DEFAULT false,
    not_before timestamptz(0),
    expires_at timestamptz(0),
    max_age bigint,
    edge_max_age bigint,
    stale_while_revalidate bigint,
    disabled boolean NOT NULL DEFAULT false,
    rank integer NOT NULL DEFAULT 0,
    title text,
    tags text[] NOT NULL DEFAULT '{}',
    CONSTRAINT host_is_a_lower_case_name CHECK (
        host = '' OR length(host) <= 253 AND host ~ '^(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$'),
    CONSTRAINT path_starts_with_a_slash_and_is_percent_encoded CHECK (
        path ~ '^~?/(?:[]!$&''()*+,./0-9:;=@A-Z[_a-z~-]|%(?:[0189A-F][0-9A-F]|2[0235F]|3[CEF]|5[CE]|60|7[BCDF]))*$'),
    CONSTRAINT if_query_is_sorted_and_percent_encoded CHECK (if_query = '' OR is_canonical_query(if_query)),
    CONSTRAINT path_and_if_query_fit_2048_bytes CHECK (octet_length(ltrim(path, '~')) + octet_length(if_query) <= 2048),
    CONSTRAINT target_is_http_or_a_path CHECK (target ~* '^(?:https?://.|/$|/[^/\\])' AND target !~ '[[:cntrl:]]'),
    CONSTRAINT target_fits_8192_bytes CHECK (octet_length(target) <= 8192),
    CONSTRAINT status_is_a_redirect_or_410 CHECK (status IN (301, 302, 303, 307, 308, 410)),
    CONSTRAINT redirect_has_a_target CHECK (target IS NOT NULL OR status = 410 OR disabled),
    CONSTRAINT status_410_has_no_target CHECK (target IS NULL OR status <> 410),
    CONSTRAINT not_before_precedes_expires_at CHECK (not_before < expires_at),
    CONSTRAINT times_are_from_1970_to_9999 CHECK (
        least(not_before, expires_at, created_at) >= '1970-01-01Z'
        AND greatest(not_before, expires_at, created_at) < '10000-01-01Z'),
    CONSTRAINT cache_seconds_fit_32_bits CHECK (
        least(max_age, edge_max_age, stale_while_revalidate) >= 0
        AND greatest(max_age, edge_max_age, stale_while_revalidate) <= 4294967295)
) PARTITION BY HASH (link_family(path));

-- Every link that can answer a request is in one partition. Postgres allows no unique index above
-- partitions of an expression, but equal keys share a partition, so one on each does the same job.
DO $$
BEGIN
    FOR part IN 0..15 LOOP
        EXECUTE format('CREATE TABLE links_%s PARTITION OF links FOR VALUES WITH (MODULUS 16, REMAINDER %1$s)', part);
        EXECUTE format('ALTER TABLE links_%s ADD PRIMARY KEY (path, host, if_query)', part);
    END LOOP;
END $$;

CREATE INDEX links_by_family ON links (link_family(path), host, if_query);
CREATE INDEX links_by_shape ON links (pattern_shape(path), host) WHERE link_family(path) = '~';
CREATE INDEX links_by_age ON links (id);
CREATE INDEX links_by_account ON links (account_id, id);
CREATE INDEX links_by_account_and_host ON links (account_id, host, id) WHERE host <> '';

-- The columns that proxies are told, without those that are null.
CREATE FUNCTION served(link links) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_strip_nulls(jsonb_build_object(
    'host', link.host, 'path', link.path, 'if_query', link.if_query, 'ignore_case', link.ignore_case,
    'target', link.target, 'status', link.status, 'forward_query', link.forward_query, 'not_before', link.not_before,
    'expires_at', link.expires_at, 'max_age', link.max_age, 'edge_max_age', link.edge_max_age,
    'stale_while_revalidate', link.stale_while_revalidate, 'disabled', link.disabled, 'rank', link.rank));

-- Keys that once were links. Neither the API nor seeding gives one out again.
CREATE TABLE tombstones (
    path text COLLATE "C",
    host text COLLATE "C",
    if_query text COLLATE "C",
    ignore_case boolean NOT NULL,
    account_id bigint NOT NULL,
    deleted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (path, host, if_query)
);
CREATE INDEX tombstones_by_family ON tombstones (link_family(path));

-- Every parameter name that an if_query of the family, or of a pattern's shape, has ever used.
CREATE TABLE query_names (
    family text COLLATE "C",
    host text COLLATE "C",
    name text COLLATE "C",
    PRIMARY KEY (family, host, name)
);

CREATE FUNCTION remember_query_names(path text, host text, if_query text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO query_names
    SELECT CASE link_family(path) WHEN '~' THEN pattern_shape(path) ELSE link_family(path) END, host, split_part(pair, '=', 1)
    FROM string_to_table(if_query, '&') pair
    ON CONFLICT DO NOTHING;
END;

-- An array of links in their JSON form, as columns.
CREATE FUNCTION link_rows(given jsonb) RETURNS TABLE (
    place bigint, host text, path text, if_query text, ignore_case boolean, target text, status integer,
    forward_query boolean, not_before timestamptz, expires_at timestamptz, max_age bigint, edge_max_age bigint,
    stale_while_revalidate bigint, disabled boolean, rank integer, created_at timestamptz, title text, tags text[]
) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT ordinality - 1, coalesce(host, ''), coalesce(path, '~' || pattern), coalesce(if_query, ''),
        coalesce(ignore_case, false), target, coalesce(status, 302), coalesce(forward_query, false),
        to_timestamp(not_before), to_timestamp(expires_at), max_age, edge_max_age, stale_while_revalidate,
        coalesce(disabled, false), coalesce(rank, 0), to_timestamp(created_at), title, coalesce(tags, '{}')
    FROM ROWS FROM (jsonb_to_recordset(given) AS (
        host text, path text, pattern text, if_query text, ignore_case boolean, target text, status integer,
        forward_query boolean, not_before bigint, expires_at bigint, max_age bigint, edge_max_age bigint,
        stale_while_revalidate bigint, disabled boolean, rank integer, created_at bigint, title text, tags text[])
    ) WITH ORDINALITY;
END;

-- Inserts the links that neither exist nor ever did, and returns their rows.
CREATE FUNCTION insert_missing_links(owner bigint, given jsonb) RETURNS SETOF links LANGUAGE plpgsql AS $$
DECLARE
    added links[];
BEGIN
    -- One statement for the outbox is much cheaper than the trigger for each row.
    PERFORM set_config('carom.writes_own_outbox', 'on', true);
    WITH inserted AS (
        INSERT INTO links (account_id, host, path, if_query, ignore_case, target, status, forward_query, not_before,
            expires_at, max_age, edge_max_age, stale_while_revalidate, disabled, rank, created_at, title, tags)
        SELECT owner, host, path, if_query, ignore_case, target, status, forward_query, not_before,
            expires_at, max_age, edge_max_age, stale_while_revalidate, disabled, rank, coalesce(created_at, now()), title, tags
        FROM link_rows(given) link
        WHERE NOT EXISTS (
            SELECT FROM tombstones t
            WHERE (t.path, t.host, t.if_query) = (link.path, link.host, link.if_query) OFFSET 0)
        ON CONFLICT DO NOTHING
        RETURNING links AS link)
    SELECT array_agg(link) INTO added FROM inserted;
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
    RETURN QUERY SELECT * FROM unnest(added);
END $$;

-- How each given link compares with what is stored under its key. origin/src/import/mod.rs explains the answers.
CREATE FUNCTION compare_links(owner bigint, given jsonb) RETURNS TABLE (place bigint, standing text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT link.place, CASE
        WHEN old.id IS NULL AND EXISTS (
            SELECT FROM tombstones t WHERE (t.path, t.host, t.if_query) = (link.path, link.host, link.if_query) OFFSET 0)
        THEN 'deleted'
        WHEN old.id IS NULL THEN 'missing'
        WHEN old.account_id <> owner THEN 'foreign'
        WHEN old.disabled AND NOT link.disabled THEN 'disabled'
        WHEN (old.ignore_case, old.target, old.status, old.forward_query, old.not_before, old.expires_at, old.max_age,
            old.edge_max_age, old.stale_while_revalidate, old.disabled, old.rank) IS DISTINCT FROM
            (link.ignore_case, link.target, link.status, link.forward_query, link.not_before, link.expires_at, link.max_age,
            link.edge_max_age, link.stale_while_revalidate, link.disabled, link.rank)
        THEN 'different'
        WHEN link.title <> coalesce(old.title, '') OR link.tags NOT IN (old.tags, '{}') THEN 'retitled'
        ELSE 'same'
    END
    FROM link_rows(given) link LEFT JOIN LATERAL (
        SELECT * FROM links l
        WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
        OFFSET 0) old ON true;
END;

-- Gives the owner's links the answers of those at `places`, and returns how many. A takedown stays.
CREATE FUNCTION replace_links(owner bigint, given jsonb, places bigint[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    link record;
    replaced bigint := 0;
BEGIN
    FOR link IN SELECT * FROM link_rows(given) WHERE place = ANY (places) LOOP
        UPDATE links l
        SET (ignore_case, target, status, forward_query, not_before, expires_at, max_age, edge_max_age,
            stale_while_revalidate, disabled, rank, title, tags) =
            (link.ignore_case, link.target, link.status, link.forward_query, link.not_before, link.expires_at, link.max_age,
            link.edge_max_age, link.stale_while_revalidate, link.disabled, link.rank, coalesce(link.title, l.title),
            coalesce(nullif(link.tags, '{}'), l.tags))
        WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
            AND l.account_id + 0 = owner AND (link.disabled OR NOT l.disabled);
        replaced := replaced + FOUND::integer;
    END LOOP;
    RETURN replaced;
END $$;

-- Whether one request can fit both hosts.
CREATE FUNCTION hosts_overlap(a text, b text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN a = '' OR b = '' OR a = b
    OR starts_with(a, '*') AND starts_with(reverse(b), reverse(substr(a, 2)))
    OR starts_with(b, '*') AND starts_with(reverse(a), reverse(substr(b, 2)));

-- Inserts a link, unless it would take requests from another account's link or from a deleted one.
-- With `may_overlap`, it may refine the owner's own links by host or if_query.
CREATE FUNCTION create_link(owner bigint, given jsonb, may_overlap boolean) RETURNS SETOF links LANGUAGE plpgsql AS $$
DECLARE
    link record;
BEGIN
    SELECT *, link_family(path) AS family INTO link FROM link_rows(jsonb_build_array(given));
    PERFORM pg_advisory_xact_lock(1667330672, hashtext(link.family));
    IF NOT EXISTS (
        SELECT FROM (
            SELECT path, host, if_query, ignore_case, account_id, false AS deleted
            FROM links WHERE link_family(path) = link.family
            UNION ALL
            SELECT path, host, if_query, ignore_case, account_id, true
            FROM tombstones WHERE link_family(path) = link.family) rival
        WHERE hosts_overlap(rival.host, link.host)
            AND (rtrim(rival.path, '/') = link.path OR rival.ignore_case OR link.ignore_case)
            AND (rival.account_id <> owner OR NOT may_overlap OR rival.deleted AND rival.if_query = link.if_query))
    THEN
        RETURN QUERY SELECT * FROM insert_missing_links(owner, jsonb_build_array(given));
    END IF;
END $$;
