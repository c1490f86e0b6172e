-- The test's own record of what Postgres commits, which owes nothing to carom's feed.
-- Row locks on links make the ids of one link rise in commit order.
CREATE TABLE ledger (
    id bigint GENERATED ALWAYS AS IDENTITY,
    operation text,
    path text,
    target text,
    disabled boolean
);

CREATE FUNCTION add_to_ledger() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ledger (operation, path, target, disabled)
    VALUES (TG_OP, coalesce(NEW.path, OLD.path), NEW.target, NEW.disabled);
    RETURN NULL;
END $$;

CREATE TRIGGER add_to_ledger AFTER INSERT OR UPDATE OR DELETE ON links
FOR EACH ROW EXECUTE FUNCTION add_to_ledger();
