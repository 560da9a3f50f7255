CREATE TABLE agents (
    org_id uuid NOT NULL,
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    number integer NOT NULL,
    name text NOT NULL,
    -- No foreign key: the agent's number stays taken after its key is gone.
    key_id uuid NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    label text,
    capabilities jsonb NOT NULL,
    worktree text,
    branch text,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (id, org_id),
    UNIQUE (org_id, project_id, number),
    FOREIGN KEY (org_id, project_id) REFERENCES projects ON DELETE CASCADE
);
CALL protect_table('agents');
