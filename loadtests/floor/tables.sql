-- The barest tracker: no tenants, search, areas or leases. Takes :tasks and :callers.
DROP TABLE IF EXISTS credentials, tasks, history;

CREATE TABLE credentials AS SELECT caller, 'read write' AS rights FROM generate_series(0, :callers - 1) caller;
ALTER TABLE credentials ADD PRIMARY KEY (caller);

CREATE TABLE tasks (
    number bigserial PRIMARY KEY,
    score double precision NOT NULL DEFAULT random(),
    taken_by integer,
    title text NOT NULL,
    body text NOT NULL
);
INSERT INTO tasks (title, body)
SELECT rpad('Task ' || n, 32, '.'), rpad('', 450, n || ' ') FROM generate_series(1, :tasks) n;
CREATE INDEX queue ON tasks (score) WHERE taken_by IS NULL;
CREATE INDEX holdings ON tasks (taken_by) WHERE taken_by IS NOT NULL;

CREATE TABLE history (
    entry bigserial PRIMARY KEY,
    task bigint NOT NULL,
    happened timestamptz NOT NULL DEFAULT now(),
    what text NOT NULL
);

VACUUM ANALYZE credentials, tasks;
