-- Two calls that count as one: take the best free task, then give it back. Each is looked up and recorded.
BEGIN;
SELECT rights FROM credentials WHERE caller = :client_id;
UPDATE tasks SET taken_by = :client_id WHERE number = (
    SELECT number FROM tasks WHERE taken_by IS NULL ORDER BY score LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
) RETURNING number AS taken \gset
INSERT INTO history (task, what) VALUES (:taken, 'claimed');
COMMIT;

BEGIN;
SELECT rights FROM credentials WHERE caller = :client_id;
UPDATE tasks SET taken_by = NULL WHERE number = :taken;
INSERT INTO history (task, what) VALUES (:taken, 'released');
COMMIT;
