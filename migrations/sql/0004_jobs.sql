-- Work that follows a call. The row is written in the call's transaction, and deleted in the job's own.
CREATE TABLE jobs (
    org_id uuid NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id uuid NOT NULL,
    kind text NOT NULL,
    payload jsonb NOT NULL,
    -- Null once it has been given up on.
    run_at timestamptz DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    last_error text,
    FOREIGN KEY (org_id, project_id) REFERENCES projects ON DELETE CASCADE
);
CREATE INDEX jobs_due ON jobs (run_at, id) WHERE run_at IS NOT NULL;
CALL protect_table('jobs');

-- Takes the job that has been due longest, of the kinds that this release knows.
-- Moving run_at on is the lease: if the worker dies, the job comes due again.
CREATE FUNCTION take_job(kinds text[], lease_seconds integer) RETURNS SETOF jobs LANGUAGE sql AS $$
    WITH due AS (
        SELECT id FROM jobs WHERE run_at <= now() AND kind = ANY (kinds)
        ORDER BY run_at, id LIMIT 1 FOR UPDATE SKIP LOCKED
    )
    UPDATE jobs SET run_at = now() + make_interval(secs => lease_seconds), attempts = attempts + 1
    FROM due WHERE jobs.id = due.id
    RETURNING jobs.*
$$;
CALL run_as_definer('take_job');

-- Deletes one batch of the rows that have expired. Returns whether there may be more.
CREATE FUNCTION sweep_expired(batch integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    relation text;
    deleted integer;
    more boolean := false;
BEGIN
    FOREACH relation IN ARRAY ARRAY['replays', 'sessions', 'invitations', 'password_resets', 'wrong_passwords'] LOOP
        EXECUTE format('DELETE FROM %1$I WHERE ctid = ANY (ARRAY('
            'SELECT ctid FROM %1$I WHERE expires_at < now() LIMIT $1 FOR UPDATE SKIP LOCKED))', relation) USING batch;
        GET DIAGNOSTICS deleted = ROW_COUNT;
        more := more OR deleted = batch;
    END LOOP;
    RETURN more;
END $$;
CALL run_as_definer('sweep_expired');
