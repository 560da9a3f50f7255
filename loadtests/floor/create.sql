-- Look the caller up, add a task, and record that.
BEGIN;
SELECT rights FROM credentials WHERE caller = :client_id;
INSERT INTO tasks (title, body) VALUES ('New task', repeat('some text ', 45)) RETURNING number AS added \gset
INSERT INTO history (task, what) VALUES (:added, 'created');
COMMIT;
