-- Reads everything that authority is decided from, in one round trip, and enters the caller's org.
-- It reports facts; the pipeline decides. person_id is null for an unknown credential, and org_id for a person who is
-- not in the org named.
CREATE FUNCTION authenticate(
    key_hash bytea, session_id uuid, org_slug text, agent_hash bytea, named_project uuid, named_tag text,
    OUT now timestamptz,
    OUT person_id uuid, OUT handle text, OUT org_id uuid, OUT org_role text,
    OUT key_id uuid, OUT key_name text, OUT key_project uuid, OUT scopes text[], OUT roles text[],
    OUT key_expired boolean, OUT key_revoked boolean,
    OUT agent_id uuid, OUT agent_name text, OUT agent_project uuid, OUT agent_branch text,
    OUT project_id uuid, OUT project_tag text, OUT access text,
    OUT has_leases_due boolean
) LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    unused_for_a_minute boolean;
    ignored text;
BEGIN
    now := now();
    IF key_hash IS NOT NULL THEN
        SELECT k.person_id, p.handle, k.org_id, m.role, k.id, k.name, k.project_id, k.scopes, k.roles,
            k.expires_at <= now, k.revoked_at IS NOT NULL, coalesce(k.last_used_at < now - interval '1 minute', true)
        INTO person_id, handle, org_id, org_role, key_id, key_name, key_project, scopes, roles,
            key_expired, key_revoked, unused_for_a_minute
        FROM api_keys k
        JOIN org_members m ON (m.org_id, m.person_id) = (k.org_id, k.person_id)
        JOIN people p ON p.id = k.person_id
        WHERE k.secret_hash = key_hash;
    ELSE
        SELECT p.id, p.handle, m.org_id, m.role INTO person_id, handle, org_id, org_role
        FROM sessions s
        JOIN people p ON p.id = s.person_id
        LEFT JOIN org_members m ON m.person_id = p.id AND m.org_id = (SELECT o.id FROM orgs o WHERE o.slug = org_slug)
        WHERE s.id = session_id AND s.expires_at > now;
    END IF;
    IF org_id IS NULL OR key_expired OR key_revoked THEN
        RETURN;
    END IF;
    ignored := set_config('graphban.org', org_id::text, true) || set_config('graphban.person', person_id::text, true);

    -- SKIP LOCKED, so that calls on one key never wait for each other here.
    IF unused_for_a_minute THEN
        UPDATE api_keys SET last_used_at = now WHERE ctid = (
            SELECT k.ctid FROM api_keys k WHERE k.secret_hash = key_hash FOR NO KEY UPDATE SKIP LOCKED
        );
    END IF;

    IF agent_hash IS NOT NULL THEN
        SELECT a.id, a.name, a.project_id, a.branch INTO agent_id, agent_name, agent_project, agent_branch
        FROM agents a WHERE a.secret_hash = agent_hash AND a.key_id = key_id;
    END IF;

    named_project := coalesce(named_project, CASE WHEN named_tag IS NULL THEN coalesce(agent_project, key_project) END);
    IF named_project IS NOT NULL THEN
        SELECT r.id, r.tag, r.access INTO project_id, project_tag, access FROM project_access r
        WHERE r.org_id = org_id AND r.person_id = person_id AND r.id = named_project;
    ELSIF named_tag IS NOT NULL THEN
        SELECT r.id, r.tag, r.access INTO project_id, project_tag, access FROM project_access r
        WHERE r.org_id = org_id AND r.person_id = person_id AND r.tag = named_tag;
    ELSE
        SELECT r.id, r.tag, r.access INTO project_id, project_tag, access FROM (
            SELECT two.*, count(*) OVER () AS reached FROM (
                SELECT * FROM project_access r WHERE r.org_id = org_id AND r.person_id = person_id LIMIT 2
            ) two
        ) r WHERE r.reached = 1;
    END IF;

    has_leases_due := EXISTS (SELECT FROM leases_due(project_id, coalesce(agent_id, key_id, person_id)));
END $$;
CALL run_as_definer('authenticate');
