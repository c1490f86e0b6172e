-- Clicks: the batches that were counted, the clicks that wait to be folded, and the rollups.
-- A link belongs to one shard, and only the holder of a shard's advisory lock writes its rollups.

CREATE TABLE click_batches (
    id text COLLATE "C" PRIMARY KEY,
    received_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX click_batches_by_age ON click_batches (received_at);

-- One batch's clicks on one shard. A row lives for about a second.
CREATE TABLE click_inbox (
    id bigint GENERATED ALWAYS AS IDENTITY,
    received_at timestamptz NOT NULL DEFAULT now(),
    shard integer,
    clicks integer NOT NULL,
    packed bytea NOT NULL,
    PRIMARY KEY (shard, id)
) WITH (autovacuum_vacuum_scale_factor = 0);
ALTER TABLE click_inbox ALTER packed SET STORAGE EXTERNAL;

-- A link's clicks in the `span` seconds from the Unix time `starts`. No click is in two rows.
-- Referrers, countries and visitors are in `summary` and in the small summaries that were appended to `recent`
-- since, so that a click does not rewrite a sketch of 8 KiB.
CREATE TABLE click_rollups (
    span bigint,
    starts bigint,
    account_id bigint NOT NULL,
    clicks bigint NOT NULL,
    bot_clicks bigint NOT NULL,
    shard integer,
    -- Indexed in place of `clicks`, since it seldom changes and most updates then touch no index.
    magnitude smallint GENERATED ALWAYS AS (floor(ln(clicks::float8 + 0.5) / ln(4::float8))) STORED,
    path text COLLATE "C",
    host text COLLATE "C",
    if_query text COLLATE "C",
    summary bytea NOT NULL DEFAULT '',
    recent bytea NOT NULL,
    -- Time comes before the link, so the part of the index that is being written is small.
    PRIMARY KEY (shard, span, starts, path, host, if_query)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE click_rollups ALTER summary SET STORAGE EXTERNAL, ALTER recent SET STORAGE EXTERNAL;
CREATE INDEX click_rollups_by_account ON click_rollups (account_id, starts, magnitude) WHERE magnitude >= 0;

-- The account that has the link, or had it when it was deleted. No row if there never was one.
CREATE FUNCTION owner_of(path text, host text, if_query text) RETURNS TABLE (account_id bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT l.account_id FROM links l
    WHERE link_family(l.path) = link_family($1) AND (l.path, l.host, l.if_query) = ($1, $2, $3)
    UNION ALL
    SELECT t.account_id FROM tombstones t WHERE (t.path, t.host, t.if_query) = ($1, $2, $3)
    LIMIT 1;
END;

-- A link's rollups that start at `since` or later. It hops from one period to the next, and reads no other link's rows.
CREATE FUNCTION rollups_of(shard integer, path text, host text, if_query text, spans bigint[], since bigint)
RETURNS SETOF click_rollups LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE period (span, starts) AS (
        SELECT unnest($5), $6 - 1
        UNION ALL
        SELECT p.span, (SELECT r.starts FROM click_rollups r WHERE (r.shard, r.span) = ($1, p.span) AND r.starts > p.starts ORDER BY 1 LIMIT 1)
        FROM period p WHERE p.starts IS NOT NULL)
    SELECT (rollup).* FROM period p, LATERAL (
        SELECT r AS rollup FROM click_rollups r
        WHERE (r.shard, r.span, r.starts, r.path, r.host, r.if_query) = ($1, p.span, p.starts, $2, $3, $4) OFFSET 0) found;
END;
