-- The links of path $1's family, on hosts $2, whose if_query is made of the sorted pairs $3, if it has one.
-- Each step extends an if_query by one later pair, and goes on only if some link continues it.
-- Then the patterns that may match one of the paths $8, found in the same way, a segment at a time.
WITH RECURSIVE
names AS MATERIALIZED (
    SELECT host, name FROM unnest($2::text[]) hosts (host), LATERAL (
        SELECT name FROM query_names n WHERE family = link_family($1) AND n.host = hosts.host LIMIT $7) used),
pairs AS MATERIALIZED (
    SELECT host, pair, place
    FROM (SELECT DISTINCT host FROM names) hosts, unnest($3::text[]) WITH ORDINALITY sent (pair, place)
    WHERE EXISTS (
        SELECT FROM query_names n
        WHERE (family, n.host, name) = (link_family($1), hosts.host, split_part(pair, '=', 1)) OFFSET 0)),
walk (host, if_query, place) AS (
    SELECT host, '', 0::bigint FROM unnest($2::text[]) host
    UNION ALL
    SELECT step.host, ltrim(step.if_query || '&' || pair, '&'), pairs.place
    FROM (
        SELECT * FROM walk
        WHERE if_query = '' OR EXISTS (
            SELECT FROM links
            WHERE link_family(path) = link_family($1) AND host = walk.host
                -- An apostrophe is the character after the ampersand.
                AND if_query > walk.if_query || '&' AND if_query < walk.if_query || '''' OFFSET 0)
        OFFSET 0) step
    JOIN pairs ON pairs.host = step.host AND pairs.place > step.place),
junctions (shape, rest) AS (
    SELECT '~' COLLATE "C", string_to_array(lower(regexp_replace(path COLLATE "C", '/$', '')), '/')
    FROM unnest($8::text[]) path
    WHERE EXISTS (SELECT FROM links WHERE link_family(links.path) = '~')
    UNION
    SELECT next, rest[2:] FROM junctions, unnest(ARRAY[shape || '/' || rest[2], shape || '/:']) next
    WHERE rest[2] IS NOT NULL AND EXISTS (
        SELECT FROM links
        -- A zero is the character after the slash.
        WHERE link_family(path) = '~' AND pattern_shape(path) >= next AND pattern_shape(path) < next || '0' OFFSET 0)),
shapes AS MATERIALIZED (
    SELECT shape, host
    FROM (
        SELECT shape FROM junctions WHERE rest[2] IS NULL
        UNION
        SELECT shape || '/' || left(coalesce(rest[2], ''), stub) || '*' FROM junctions, generate_series(0, 8) stub) tried,
        unnest($2::text[]) hosts (host)
    WHERE EXISTS (
        SELECT FROM links WHERE link_family(path) = '~' AND pattern_shape(path) = shape AND links.host = hosts.host OFFSET 0)),
found AS (
    SELECT link.* FROM walk, LATERAL (
        SELECT * FROM links
        WHERE link_family(path) = link_family($1) AND host = walk.host AND if_query = walk.if_query OFFSET 0) link
    UNION ALL
    SELECT link.* FROM shapes, LATERAL (
        SELECT * FROM links
        WHERE link_family(path) = '~' AND pattern_shape(path) = shape AND host = shapes.host
            AND string_to_array(if_query, '&') <@ $3::text[] OFFSET 0) link)
SELECT {columns}, standing.*
FROM (
    SELECT place_of($4, $5, $6) AS place, ARRAY(
        SELECT name FROM names
        UNION
        SELECT name FROM shapes, LATERAL (SELECT name FROM query_names n WHERE family = shape AND n.host = shapes.host LIMIT $7) used
        ORDER BY 1) AS names
    OFFSET 0) standing
LEFT JOIN found link ON true
