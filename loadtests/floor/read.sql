-- Look the caller up, and read one task.
\set wanted random(1, :tasks)
BEGIN;
SELECT rights FROM credentials WHERE caller = :client_id;
SELECT number, score, taken_by, title, body FROM tasks WHERE number = :wanted;
COMMIT;
