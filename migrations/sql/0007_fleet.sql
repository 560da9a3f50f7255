-- Keys are named without a foreign key here: an agent's number and history outlive its key.

-- One role for one run.
CREATE TABLE seats (
    org_id uuid NOT NULL,
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    code_hash bytea NOT NULL UNIQUE,
    role text NOT NULL CHECK (role IN ('worker', 'reviewer', 'planner')),
    wave text,
    bound_item integer,
    -- An agent or a person.
    minter_id uuid NOT NULL,
    minter_key_id uuid,
    minted_by text NOT NULL,
    -- The minter, and every agent that it came from.
    sponsors uuid[] NOT NULL,
    -- A child key is no row of api_keys. It is its parent key, narrowed to this seat, so it dies with either.
    child_key_hash bytea UNIQUE,
    parent_key_id uuid CHECK ((parent_key_id IS NULL) = (child_key_hash IS NULL)),
    agent_id uuid,
    agent_name text,
    -- Until when it can be redeemed.
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz,
    PRIMARY KEY (id, org_id),
    FOREIGN KEY (org_id, project_id) REFERENCES projects ON DELETE CASCADE
);
CREATE INDEX seats_by_project ON seats (org_id, project_id, id);
CREATE INDEX seats_by_minter ON seats (minter_id, id);
CREATE INDEX seats_by_wave ON seats (wave, org_id, project_id) WHERE revoked_at IS NULL AND wave IS NOT NULL;
CREATE INDEX seats_by_item ON seats (bound_item, org_id, project_id) WHERE agent_id IS NULL AND bound_item IS NOT NULL;

CREATE TABLE agents (
    org_id uuid NOT NULL,
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    number integer NOT NULL,
    name text NOT NULL,
    key_id uuid NOT NULL,
    key_roles text[] NOT NULL,
    on_child_key boolean NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    label text,
    capabilities jsonb NOT NULL,
    worktree text,
    branch text,
    role text NOT NULL CHECK (role IN ('worker', 'reviewer', 'planner', 'all-in-one')),
    -- Unique, so that a seat works once whatever races.
    seat_id uuid UNIQUE,
    wave text,
    bound_item integer,
    -- The agent at the top of its chain of parents, which may be itself.
    call_tree uuid NOT NULL,
    -- Every agent that it came from, as a subagent or through a seat.
    sponsors uuid[] NOT NULL,
    -- News that it has not heard yet.
    directive jsonb,
    retired_at timestamptz,
    -- Rises when its role changes or it retires.
    version integer NOT NULL,
    created_at timestamptz NOT NULL,
    -- To the minute. Presence is finer, but may be lost.
    last_call_at timestamptz NOT NULL,
    PRIMARY KEY (id, org_id),
    UNIQUE (org_id, project_id, number),
    FOREIGN KEY (org_id, project_id) REFERENCES projects ON DELETE CASCADE,
    FOREIGN KEY (seat_id, org_id) REFERENCES seats
);
CREATE INDEX agents_by_last_call ON agents (project_id, last_call_at);
CREATE INDEX agents_with_roles ON agents (key_id, last_call_at) WHERE role <> 'all-in-one' AND NOT on_child_key;

-- Takes the project's one lock. The clock and the agent are read after the wait: successive holders never see time
-- run backwards, and an agent that was re-tasked meanwhile is noticed.
CREATE FUNCTION lock_project(project uuid, agent uuid, OUT now timestamptz, OUT agent_version integer)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(project::text, 0));
    now := clock_timestamp();
    IF agent IS NOT NULL THEN
        SELECT version INTO agent_version FROM agents WHERE id = agent;
    END IF;
END $$;

-- An item's latest delegation. The ledger has the earlier ones.
CREATE TABLE delegations (
    org_id uuid NOT NULL,
    project_id uuid NOT NULL,
    number integer NOT NULL,
    id uuid NOT NULL,
    lane text NOT NULL,
    tier text NOT NULL,
    delegated_by text NOT NULL,
    at timestamptz NOT NULL,
    agent_name text,
    seat_id uuid,
    PRIMARY KEY (org_id, project_id, number),
    FOREIGN KEY (org_id, project_id, number) REFERENCES items ON DELETE CASCADE
);

CREATE TABLE attempts (
    org_id uuid NOT NULL,
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    number integer,
    lane text NOT NULL,
    role text NOT NULL,
    harness text NOT NULL,
    model text NOT NULL,
    outcome text NOT NULL,
    duration_seconds float8,
    -- How often the item had been bounced when the run began. Any more, and its work was bounced.
    -- Null if the run built no item, so that no verdict is about it.
    bounces_before integer,
    -- As the item's details show it.
    report jsonb NOT NULL,
    PRIMARY KEY (org_id, project_id, lane, role, harness, model, id),
    FOREIGN KEY (org_id, project_id) REFERENCES projects ON DELETE CASCADE,
    FOREIGN KEY (org_id, project_id, number) REFERENCES items ON DELETE CASCADE
);
CREATE INDEX attempts_by_item ON attempts (number, org_id, project_id, id) WHERE number IS NOT NULL;

-- An item's collisions and attempts, a page of each, and its delegation.
CREATE FUNCTION runs_of(project uuid, item integer, id_prefix text, skip bigint, most bigint) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN json_build_object(
        'collisions', ARRAY(
            SELECT collision_json(id_prefix, c) FROM (
                SELECT c FROM collisions c WHERE project_id = project AND a = item
                UNION ALL
                SELECT c FROM collisions c WHERE project_id = project AND b = item
            ) pairs
            ORDER BY (c).at, (c).a, (c).b OFFSET skip LIMIT most
        ),
        'attempts', ARRAY(
            SELECT report FROM attempts WHERE project_id = project AND number = item ORDER BY id OFFSET skip LIMIT most
        ),
        'delegation', (
            SELECT json_build_object(
                'delegation_id', id, 'lane', lane, 'tier', tier, 'by', delegated_by, 'at', at, 'agent', agent_name
            )
            FROM delegations WHERE project_id = project AND number = item
        )
    );
END $$;

-- One cell's last 50 samples. A run that awaits its verdict, never started or couldn't reach its model is no sample.
-- Verdicts are read from the item as it is now, so it doesn't matter whether the report or the review came first.
CREATE FUNCTION measure(project uuid, of_lane text, of_role text, of_harness text, of_model text)
RETURNS TABLE (samples bigint, quality float8, latency_seconds float8) LANGUAGE sql STABLE AS $$
    SELECT count(*), avg(succeeded::int)::float8,
        percentile_cont(0.5) WITHIN GROUP (ORDER BY duration_seconds) FILTER (WHERE outcome = 'finished')
    FROM (
        SELECT * FROM (
            SELECT outcome, duration_seconds, CASE
                WHEN outcome IN ('not_started', 'unreachable') THEN NULL
                WHEN outcome <> 'finished' THEN false
                -- Only built work gets a verdict.
                WHEN role <> 'worker' THEN true
                WHEN a.bounces_before IS NOT NULL THEN (
                    SELECT CASE WHEN bounces > a.bounces_before THEN false WHEN status = 'done' THEN true END
                    FROM items WHERE project_id = project AND number = a.number
                )
            END AS succeeded
            FROM attempts a
            WHERE project_id = project AND (lane, role, harness, model) = (of_lane, of_role, of_harness, of_model)
            ORDER BY id DESC OFFSET 0
        ) runs
        WHERE succeeded IS NOT NULL LIMIT 50
    ) samples
$$;

CREATE TABLE harness_preferences (
    org_id uuid NOT NULL,
    person_id uuid NOT NULL,
    excluded text[] NOT NULL,
    preferred text[] NOT NULL,
    PRIMARY KEY (org_id, person_id),
    FOREIGN KEY (org_id, person_id) REFERENCES org_members ON DELETE CASCADE
);

CALL protect_table('seats');
CALL protect_table('agents');
CALL protect_table('delegations');
CALL protect_table('attempts');
CALL protect_table('harness_preferences');
