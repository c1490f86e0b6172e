-- What a public shortener keeps beside its links: settings, codes, bans and the audit log.

CREATE TABLE shortener (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Keys the counter's permutation, the hash scheme and the pages' cookies.
    secret bytea NOT NULL DEFAULT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
    -- A row and not a sequence, which would skip many blocks at a crash.
    next_code_number bigint NOT NULL DEFAULT 0,
    pages_url text NOT NULL DEFAULT '',
    pages_url_was_given boolean NOT NULL DEFAULT false,
    -- While links are being pointed at a new pages_url: the last page_token that is done.
    pages_moved_to text COLLATE "C"
);
INSERT INTO shortener DEFAULT VALUES;

CREATE TABLE code_pool (
    id bigint GENERATED ALWAYS AS IDENTITY,
    length integer,
    codes text[] NOT NULL,
    PRIMARY KEY (length, id)
);

-- The link that each Idempotency-Key made. `claim` is a hash of the account and the key.
CREATE TABLE idempotency (
    claim text COLLATE "C" PRIMARY KEY,
    fingerprint text NOT NULL,
    path text COLLATE "C" NOT NULL,
    host text COLLATE "C" NOT NULL,
    if_query text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX idempotency_by_age ON idempotency (created_at);

-- Takedowns by an administrator or a blocklist. A ban refuses new links until it ends, and holds down
-- the links that it covers until it is lifted.
CREATE TABLE bans (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('link', 'account', 'domain', 'prefix')),
    subject text COLLATE "C" NOT NULL,
    reason text NOT NULL,
    blocklist text COLLATE "C",
    account_id bigint,
    -- What the target_key of a covered link starts with.
    target_prefix text COLLATE "C",
    -- sweeping -> held -> lifting -> lifted. An entry that left its blocklist is `ended`.
    state text NOT NULL DEFAULT 'sweeping' CHECK (state IN ('sweeping', 'held', 'ended', 'lifting', 'lifted')),
    swept_to bigint NOT NULL DEFAULT 0,
    links bigint NOT NULL DEFAULT 0,
    actor text NOT NULL,
    lifted_by text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX bans_by_target ON bans (target_prefix) WHERE target_prefix IS NOT NULL AND state IN ('sweeping', 'held');
CREATE INDEX bans_by_account ON bans (account_id) WHERE account_id IS NOT NULL AND state IN ('sweeping', 'held');
CREATE INDEX bans_under_way ON bans ((blocklist IS NOT NULL), id) WHERE state IN ('sweeping', 'lifting');
CREATE INDEX bans_of_note ON bans (id) WHERE blocklist IS NULL OR links > 0;
CREATE UNIQUE INDEX bans_by_blocklist ON bans (blocklist, subject) WHERE blocklist IS NOT NULL AND state IN ('sweeping', 'held');

-- The digest of each blocklist as it was last loaded.
CREATE TABLE blocklists (name text COLLATE "C" PRIMARY KEY, sha256 bytea NOT NULL);

CREATE FUNCTION is_banned(account bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM bans WHERE account_id = account AND state IN ('sweeping', 'held'));
END $$;

-- The ban that covers a link of this owner to this target, if there is one.
CREATE FUNCTION ban_for(owner bigint, target text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    key text COLLATE "C" := target_key(target);
    nearest text COLLATE "C";
    host constant text COLLATE "C" := split_part(key, '/', 1);
    dot integer := 0;
    ban bigint;
BEGIN
    SELECT id INTO ban FROM bans WHERE account_id = owner AND state IN ('sweeping', 'held') LIMIT 1;
    WHILE ban IS NULL AND strpos(substr(host, dot + 1), '.') > 0 LOOP
        dot := dot + strpos(substr(host, dot + 1), '.');
        SELECT id INTO ban FROM bans WHERE target_prefix = left(host, dot) AND state IN ('sweeping', 'held') LIMIT 1;
    END LOOP;
    -- Any prefix of the key that sorts before the nearest entry is a prefix of that entry too.
    WHILE ban IS NULL LOOP
        SELECT CASE WHEN starts_with(key, target_prefix) THEN id END, target_prefix INTO ban, nearest FROM bans
        WHERE target_prefix >= host || '/' AND target_prefix <= key AND state IN ('sweeping', 'held')
        ORDER BY target_prefix DESC LIMIT 1;
        EXIT WHEN NOT FOUND;
        key := left(key, (SELECT min(n) - 1 FROM generate_series(1, length(key)) n WHERE substr(key, n, 1) <> substr(nearest, n, 1)));
    END LOOP;
    RETURN ban;
END $$;

-- Whoever writes a target calls this before looking for bans, and a new ban takes the same lock alone.
-- So a write either sees the ban, or has committed before the ban's sweep starts.
-- It returns whether there is any ban to look for.
CREATE FUNCTION hold_off_bans(owners bigint[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1667330671, 3);
    RETURN (SELECT min(target_prefix) FROM bans WHERE target_prefix IS NOT NULL AND state IN ('sweeping', 'held')) IS NOT NULL
        OR EXISTS (SELECT FROM bans WHERE account_id = ANY (owners) AND state IN ('sweeping', 'held'));
END $$;

CREATE FUNCTION prepare_ban() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1667330671, 3) WHERE NEW.kind <> 'link';
    NEW.target_prefix := CASE WHEN NEW.kind IN ('domain', 'prefix') THEN target_key('http://' || NEW.subject) END;
    RETURN NEW;
END $$;
CREATE TRIGGER prepare_ban BEFORE INSERT ON bans FOR EACH ROW EXECUTE FUNCTION prepare_ban();

-- Names who is acting, for the audit log, until the transaction ends.
CREATE FUNCTION acting_as(actor text) RETURNS boolean LANGUAGE sql
RETURN set_config('carom.actor', actor, true) IS NOT NULL;

-- Does up to `links_max` links' worth of a ban's sweeping or lifting, and returns how many links that was.
CREATE FUNCTION advance_ban(given bigint, links_max integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    ban bans;
    batch links[];
    link links;
    stem text COLLATE "C";
    other bigint;
    changed bigint := 0;
BEGIN
    SELECT * INTO ban FROM bans WHERE id = given AND state IN ('sweeping', 'lifting') FOR UPDATE;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    PERFORM acting_as(coalesce(ban.lifted_by, ban.actor));
    stem := left(ban.target_prefix, 64);
    IF ban.state = 'lifting' THEN
        PERFORM hold_off_bans('{}');
        batch := ARRAY(SELECT l FROM links l WHERE ban_id = ban.id LIMIT links_max);
    ELSIF ban.kind = 'account' THEN
        -- By id alone, Postgres might walk through other accounts' links.
        batch := ARRAY(
            SELECT l FROM links l WHERE account_id <= ban.account_id AND (account_id, id) > (ban.account_id, ban.swept_to)
            ORDER BY account_id, id LIMIT links_max);
    ELSE
        -- A key is ASCII, so every one with this stem sorts before the stem and a DEL.
        batch := ARRAY(
            SELECT l FROM links l
            WHERE ban_id IS NULL AND left(target_key(coalesce(hidden_target, target)), 64) COLLATE "C" BETWEEN stem AND stem || chr(127)
                AND starts_with(target_key(coalesce(hidden_target, target)), ban.target_prefix)
            LIMIT links_max);
    END IF;
    FOR link IN SELECT * FROM unnest(batch) LOOP
        IF ban.state = 'lifting' THEN
            other := ban_for(link.account_id, coalesce(link.hidden_target, link.target));
            UPDATE links l
            SET ban_id = other, disabled = other IS NOT NULL OR disabled_before_ban,
                disabled_before_ban = CASE WHEN other IS NOT NULL THEN disabled_before_ban END
            WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
                AND l.ban_id + 0 = ban.id;
            UPDATE bans SET links = links + 1 WHERE id = other;
        ELSE
            UPDATE links l SET ban_id = ban.id, disabled = true, disabled_before_ban = disabled
            WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query)
                AND l.ban_id + 0 IS NULL
                -- The link may have been edited since the batch was read.
                AND (ban.kind = 'account' OR starts_with(target_key(coalesce(l.hidden_target, l.target)), ban.target_prefix));
            changed := changed + FOUND::integer;
        END IF;
    END LOOP;
    UPDATE bans SET links = links + changed, swept_to = coalesce(link.id, swept_to),
        state = CASE WHEN cardinality(batch) = links_max THEN state WHEN state = 'lifting' THEN 'lifted' ELSE 'held' END
    WHERE id = ban.id;
    RETURN cardinality(batch);
END $$;

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    -- Whose link or key it was.
    account_id bigint,
    path text COLLATE "C",
    host text COLLATE "C",
    if_query text COLLATE "C",
    details jsonb NOT NULL
);
CREATE INDEX audit_by_account ON audit (account_id, id);
CREATE INDEX audit_by_link ON audit (account_id, path, host, id) WHERE path IS NOT NULL;

-- What the audit log shows of a link: its fields that are not at their default, and no secret.
CREATE FUNCTION audited(link links) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_strip_nulls(jsonb_build_object(
    'long_url', CASE WHEN link.page_token IS NULL THEN link.target ELSE link.hidden_target END,
    'status', nullif(link.status, 302), 'ignore_case', nullif(link.ignore_case, false),
    'forward_query', nullif(link.forward_query, false), 'disabled', nullif(link.disabled, false),
    'not_before', extract(epoch FROM link.not_before)::bigint, 'expires_at', extract(epoch FROM link.expires_at)::bigint,
    'max_age', link.max_age, 'edge_max_age', link.edge_max_age, 'stale_while_revalidate', link.stale_while_revalidate,
    'rank', nullif(link.rank, 0), 'title', link.title, 'tags', nullif(link.tags, '{}'), 'takedown', link.ban_id,
    'password', CASE WHEN link.password_hash IS NOT NULL THEN 'set ' || left(md5(link.password_hash), 4) END,
    'viewers', link.viewers, 'max_clicks', link.max_clicks));

CREATE FUNCTION audit_link() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    link constant links := CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    before constant jsonb := CASE TG_OP WHEN 'INSERT' THEN '{}' ELSE audited(OLD) END;
    after constant jsonb := CASE TG_OP WHEN 'DELETE' THEN '{}' ELSE audited(NEW) END;
BEGIN
    IF TG_OP <> 'UPDATE' OR before <> after OR (OLD.path, OLD.host, OLD.if_query, OLD.account_id) <> (NEW.path, NEW.host, NEW.if_query, NEW.account_id) THEN
        INSERT INTO audit (actor, action, account_id, path, host, if_query, details)
        SELECT coalesce(nullif(current_setting('carom.actor', true), ''), 'sql:' || session_user),
            CASE
                WHEN TG_OP = 'INSERT' THEN 'create' WHEN TG_OP = 'DELETE' THEN 'delete'
                WHEN OLD.ban_id IS NOT DISTINCT FROM NEW.ban_id THEN 'edit'
                WHEN NEW.ban_id IS NULL THEN 'restore' ELSE 'take_down'
            END,
            link.account_id, link.path, link.host, link.if_query,
            jsonb_build_object('before', before - same, 'after', after - same)
        FROM (SELECT ARRAY(SELECT key FROM jsonb_each(before) WHERE value = after -> key) AS same) unchanged;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER audit_link AFTER INSERT OR UPDATE OR DELETE ON links FOR EACH ROW
WHEN (current_setting('carom.writes_own_outbox', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION audit_link();
