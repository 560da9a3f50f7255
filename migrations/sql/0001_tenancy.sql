-- Two roles, neither of which can sign in or bypass row-level security:
--   graphban_app      runs every call, and sees one org.
--   graphban_definer  owns the few functions that must look across orgs, or use an index that row-level security hides.
DO $$
DECLARE
    role_name text;
    grant_both CONSTANT text := format('GRANT graphban_app, graphban_definer TO %I;', current_user);
BEGIN
    FOREACH role_name IN ARRAY ARRAY['graphban_app', 'graphban_definer'] LOOP
        BEGIN
            IF to_regrole(role_name) IS NULL THEN
                EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
            END IF;
        EXCEPTION
            -- Roles belong to the cluster, so another database may be making the same one.
            WHEN duplicate_object OR unique_violation THEN NULL;
            WHEN insufficient_privilege THEN
                RAISE 'the database role % may not create roles. Have an administrator run: %', current_user,
                    'CREATE ROLE graphban_app; CREATE ROLE graphban_definer; ' || grant_both;
        END;
        BEGIN
            IF NOT pg_has_role(role_name, 'SET') THEN
                EXECUTE format('GRANT %I TO CURRENT_USER', role_name);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE 'the database role % may not act as %. Have an administrator run: %', current_user, role_name, grant_both;
        END;
        IF EXISTS (SELECT FROM pg_roles WHERE rolname = role_name AND (rolsuper OR rolbypassrls)) THEN
            RAISE 'the role % bypasses row-level security. Run: ALTER ROLE % NOSUPERUSER NOBYPASSRLS;',
                role_name, role_name;
        END IF;
    END LOOP;
END $$;

DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'the database role % may not add pgvector. Have an administrator run, in this database: %', current_user,
        'CREATE EXTENSION vector SCHEMA public;';
END $$;

GRANT USAGE ON SCHEMA graphban TO graphban_app;
GRANT USAGE, CREATE ON SCHEMA graphban TO graphban_definer;

-- Fails when no org is set, so a query outside a tenant transaction is an error rather than an empty answer.
CREATE FUNCTION current_org() RETURNS uuid LANGUAGE sql STABLE
RETURN current_setting('graphban.org')::uuid;

CREATE FUNCTION current_person() RETURNS uuid LANGUAGE sql STABLE
RETURN nullif(current_setting('graphban.person', true), '')::uuid;

-- Every table goes through this. The sub-select makes Postgres read the setting once per query, not once per row.
CREATE PROCEDURE protect_table(
    relation regclass,
    visible text DEFAULT 'org_id = (SELECT current_org())',
    app_may text DEFAULT 'SELECT, INSERT, UPDATE, DELETE'
) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', relation);
    EXECUTE format('CREATE POLICY app ON %s TO graphban_app USING (%s)', relation, visible);
    EXECUTE format('CREATE POLICY definer ON %s TO graphban_definer USING (true)', relation);
    EXECUTE format('GRANT %s ON %s TO graphban_app', app_may, relation);
    EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO graphban_definer', relation);
END $$;

-- Lets the app call a function that sees every org. Such a function applies its own filter.
CREATE PROCEDURE run_as_definer(routine regproc) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER FUNCTION %s SECURITY DEFINER SET search_path = graphban, public, pg_temp', routine);
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', routine);
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO graphban_app', routine);
    EXECUTE format('ALTER FUNCTION %s OWNER TO graphban_definer', routine);
END $$;
