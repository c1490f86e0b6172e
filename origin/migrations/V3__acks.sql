-- What each run of each loader last said of its proxies.

CREATE TABLE loader_runs (
    loader text,
    run text,
    machine text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    reported_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (loader, run)
);

CREATE TABLE proxy_acks (
    loader text,
    run text,
    proxy text,
    source text,
    epoch text,
    seq bigint NOT NULL,
    mark text,
    problem text,
    PRIMARY KEY (loader, run, proxy),
    FOREIGN KEY (loader, run) REFERENCES loader_runs ON DELETE CASCADE
);

-- Replaces one run's list of proxies, and returns whether that changed anything.
CREATE FUNCTION record_acks(by_loader text, by_run text, on_machine text, acks jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    known bigint;
    moved bigint;
    dropped bigint;
    forgotten bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(1667330673, hashtext(by_loader));
    INSERT INTO loader_runs (loader, run, machine) VALUES (by_loader, by_run, on_machine)
    ON CONFLICT (loader, run) DO UPDATE SET reported_at = now();

    DELETE FROM proxy_acks
    WHERE (loader, run) = (by_loader, by_run) AND proxy NOT IN (SELECT ack ->> 'proxy' FROM jsonb_array_elements(acks) ack);
    GET DIAGNOSTICS dropped = ROW_COUNT;
    SELECT count(*) INTO known FROM proxy_acks WHERE (loader, run) = (by_loader, by_run);

    INSERT INTO proxy_acks AS old
    SELECT DISTINCT ON (proxy) by_loader, by_run, ack.*
    FROM jsonb_to_recordset(acks) AS ack (proxy text, source text, epoch text, seq bigint, mark text, problem text)
    ON CONFLICT (loader, run, proxy) DO UPDATE
    SET (source, epoch, seq, mark, problem) = (excluded.source, excluded.epoch, excluded.seq, excluded.mark, excluded.problem)
    WHERE old IS DISTINCT FROM excluded;
    GET DIAGNOSTICS moved = ROW_COUNT;

    -- A run that overlaps this one is a second loader, not its past, and may have proxies of its own.
    DELETE FROM loader_runs
    WHERE loader = by_loader AND reported_at < now() - interval '5 seconds'
        AND reported_at < (SELECT max(started_at) FROM loader_runs WHERE loader = by_loader);
    GET DIAGNOSTICS forgotten = ROW_COUNT;

    -- A position lost in a crash is reported again and only delays ?wait. A lost proxy would end it early.
    IF known = jsonb_array_length(acks) THEN
        SET LOCAL synchronous_commit = off;
    END IF;
    RETURN moved + dropped + forgotten > 0;
END $$;
