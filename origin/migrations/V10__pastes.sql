-- A paste is a link that has a page and no hidden target. Its text is an object; origin/src/pastes/mod.rs has the order of writes.

-- A row is written before its object and deleted after it, so no object is ever unknown.
CREATE TABLE pastes (
    page_token text COLLATE "C" PRIMARY KEY,
    bytes integer NOT NULL,
    sha256 bytea NOT NULL,
    -- Null exactly while a link has the text.
    remove_after timestamptz,
    -- The object may be gone, so no link can have it any more.
    is_being_removed boolean NOT NULL DEFAULT false
);
CREATE INDEX pastes_to_remove ON pastes (remove_after) WHERE remove_after IS NOT NULL;

-- The name of an object that only the right store has. There is no row before the first paste.
CREATE TABLE paste_store (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    marker text NOT NULL
);

-- The row's lock decides between a new link and the removal of its text.
CREATE FUNCTION tie_paste() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF OLD.page_token IS NOT NULL AND OLD.hidden_target IS NULL THEN
        UPDATE pastes SET remove_after = now() WHERE page_token = OLD.page_token;
    END IF;
    IF NEW.page_token IS NOT NULL AND NEW.hidden_target IS NULL THEN
        UPDATE pastes SET remove_after = NULL
        WHERE page_token = NEW.page_token AND remove_after IS NOT NULL AND NOT is_being_removed;
        IF NOT FOUND THEN
            RAISE 'a link with a page_token and no hidden_target is a paste, and there is no text for this one';
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER tie_new_paste AFTER INSERT ON links FOR EACH ROW
WHEN (NEW.page_token IS NOT NULL) EXECUTE FUNCTION tie_paste();
CREATE TRIGGER tie_changed_paste AFTER UPDATE OF page_token, hidden_target ON links FOR EACH ROW
WHEN ((OLD.page_token, OLD.hidden_target IS NULL) IS DISTINCT FROM (NEW.page_token, NEW.hidden_target IS NULL)) EXECUTE FUNCTION tie_paste();
CREATE TRIGGER tie_deleted_paste AFTER DELETE ON links FOR EACH ROW
WHEN (OLD.page_token IS NOT NULL) EXECUTE FUNCTION tie_paste();

-- Gives out texts whose objects are to be deleted. Those that are not by the end of `lease` are given out again.
CREATE FUNCTION take_pastes_to_remove(rows_max integer, lease interval) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    UPDATE pastes SET is_being_removed = true, remove_after = now() + lease
    WHERE page_token = ANY (ARRAY(
        SELECT page_token FROM pastes WHERE remove_after <= now() ORDER BY remove_after LIMIT rows_max FOR UPDATE SKIP LOCKED))
    RETURNING page_token;
END;

CREATE INDEX disabled_pastes_by_expiry ON links (expires_at) WHERE disabled AND page_token IS NOT NULL AND hidden_target IS NULL;

-- clean_up keeps a disabled link for good, and with a paste that would keep its text.
CREATE FUNCTION clean_up_disabled_pastes(rows_max integer, keep_expired interval) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    link record;
    done bigint := 0;
BEGIN
    PERFORM acting_as('cleanup');
    FOR link IN
        SELECT path, host, if_query FROM links
        WHERE expires_at < now() - keep_expired AND disabled AND page_token IS NOT NULL AND hidden_target IS NULL
        ORDER BY expires_at LIMIT rows_max FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM links l
        WHERE link_family(l.path) = link_family(link.path) AND (l.path, l.host, l.if_query) = (link.path, link.host, link.if_query);
        done := done + 1;
    END LOOP;
    RETURN done;
END $$;
