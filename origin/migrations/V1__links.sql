-- Accounts, keys and links.

CREATE TABLE accounts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO accounts (name) VALUES ('default');

CREATE TABLE api_keys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES accounts,
    sha256 bytea NOT NULL UNIQUE,
    -- The key's first characters, for telling keys apart.
    hint text NOT NULL,
    name text,
    scopes text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE INDEX api_keys_by_account ON api_keys (account_id, id);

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

CREATE FUNCTION unescape_unreserved(path text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT string_agg(CASE
        WHEN place = 1 THEN piece
        WHEN piece ~* '^(?:3[0-9]|[46][1-9a-f]|[57][0-9a]|2[de]|5f|7e)'
            THEN chr(get_byte(decode(left(piece, 2), 'hex'), 0)) || substr(piece, 3)
        ELSE '%' || upper(left(piece, 2)) || substr(piece, 3)
    END, '' ORDER BY place)
    FROM string_to_table(path, '%') WITH ORDINALITY pieces (piece, place));

-- A URL as bans see it: its host backwards, a dot, and the rest, as in elpmaxe.www./a?b. A ban on a domain
-- and a ban on a URL prefix are then both prefixes of it. Scheme, credentials and port make no difference.
CREATE FUNCTION escaped_target_key(url text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    authority constant text := split_part(url, '/', 3);
    host constant text := split_part(authority, '@', -1);
BEGIN
    RETURN CASE WHEN NOT starts_with(url, '/') THEN
        ltrim(reverse(lower(split_part(host, CASE WHEN starts_with(host, '[') THEN ']' ELSE ':' END, 1) COLLATE "C")), '.')
        || '.' || substr(url, strpos(url, '/') + 2 + length(authority), 600)
    END;
END $$;

-- Apart from the plpgsql, which could call another function only by setting search_path for every row.
CREATE FUNCTION target_key(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE strpos(url, '%') WHEN 0 THEN escaped_target_key(url) ELSE unescape_unreserved(escaped_target_key(url)) END;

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
    -- The ban that holds the link down, and what `disabled` was before it.
    ban_id bigint,
    disabled_before_ban boolean,
    -- A link that the origin's pages serve has their URL as its target. Its own is hidden from the feed.
    page_token text COLLATE "C",
    hidden_target text COLLATE "C",
    password_hash text,
    viewers text[],
    max_clicks bigint,
    clicks_used bigint,
    CONSTRAINT banned_link_is_disabled CHECK (ban_id IS NULL OR disabled),
    CONSTRAINT host_is_a_lower_case_name CHECK (
        host = '' OR length(host) <= 253 AND host ~ '^(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$'),
    CONSTRAINT path_starts_with_a_slash_and_is_percent_encoded CHECK (
        path ~ '^~?/(?:[]!$&''()*+,./0-9:;=@A-Z[_a-z~-]|%(?:[0189A-F][0-9A-F]|2[0235F]|3[CEF]|5[CE]|60|7[BCDF]))*$'),
    CONSTRAINT if_query_is_sorted_and_percent_encoded CHECK (if_query = '' OR is_canonical_query(if_query)),
    CONSTRAINT path_and_if_query_fit_2048_bytes CHECK (octet_length(ltrim(path, '~')) + octet_length(if_query) <= 2048),
    CONSTRAINT target_is_http_or_a_path CHECK (
        (target LIKE 'https://_%' OR target ~* '^(?:https?://.|/$|/[^/\\])') AND target !~ '[[:cntrl:]]'),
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
CREATE INDEX links_by_target ON links
    (left(target_key(coalesce(hidden_target, target)), 64) COLLATE "C", account_id, hashtext(target)) WHERE ban_id IS NULL;
CREATE INDEX links_by_ban ON links (ban_id) WHERE ban_id IS NOT NULL;
CREATE INDEX links_by_page ON links (page_token) WHERE page_token IS NOT NULL;
CREATE INDEX links_by_expiry ON links (expires_at) WHERE expires_at IS NOT NULL AND NOT disabled;

-- The columns that proxies are told. A row type costs far less to build and to read than jsonb.
CREATE TYPE served_link AS (
    host text COLLATE "C", path text COLLATE "C", if_query text COLLATE "C", ignore_case boolean, target text COLLATE "C",
    status integer, forward_query boolean, not_before timestamptz, expires_at timestamptz, max_age bigint, edge_max_age bigint,
    stale_while_revalidate bigint, disabled boolean, rank integer);

CREATE FUNCTION served(link links) RETURNS served_link LANGUAGE sql IMMUTABLE
RETURN ROW(link.host, link.path, link.if_query, link.ignore_case, link.target, link.status, link.forward_query, link.not_before,
    link.expires_at, link.max_age, link.edge_max_age, link.stale_while_revalidate, link.disabled, link.rank)::served_link;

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
