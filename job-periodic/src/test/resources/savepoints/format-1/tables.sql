-- The targets and the bookkeeping at the time of both savepoints. Only the source's identity,
-- which is that of the test's database and server, is filled in.
CREATE TABLE user_copy (
  id BIGINT PRIMARY KEY,
  name VARCHAR(40),
  age INT,
  update_time TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  KEY (update_time)
) COMMENT 'Kept by a periodic Flink job: see flink_periodic_rounds';
INSERT INTO user_copy VALUES
  (1, 'user 1', 1, '2020-01-01'), (2, 'user 2', 2, '2020-01-01'), (3, 'user 3', 3, '2020-01-01');

CREATE TABLE user_stats (
  age_group INT PRIMARY KEY,
  users BIGINT NOT NULL,
  average_age DECIMAL(14, 4)
) COMMENT 'Kept by a periodic Flink job: see flink_periodic_rounds';
INSERT INTO user_stats VALUES (0, 3, 2);

CREATE TABLE flink_periodic_rounds (
  target_table VARCHAR(64) NOT NULL PRIMARY KEY,
  source VARCHAR(255) NOT NULL,
  ownership ENUM('created', 'adopted', 'shared') NOT NULL,
  table_created_at TIMESTAMP NULL,
  round BIGINT,
  started_at TIMESTAMP(3) NULL,
  finished_at TIMESTAMP(3) NULL,
  rows_read BIGINT,
  rows_written BIGINT,
  rows_deleted BIGINT,
  attempt BIGINT NOT NULL DEFAULT 0,
  attempt_started_at TIMESTAMP(3) NULL,
  attempt_written BIGINT NOT NULL DEFAULT 0,
  attempt_deleted BIGINT NOT NULL DEFAULT 0,
  attempt_writers INT NOT NULL DEFAULT 0,
  attempt_writers_done JSON
) COLLATE utf8mb4_bin COMMENT 'format 1';
INSERT INTO flink_periodic_rounds VALUES
  ('user_copy', CONCAT(DATABASE(), '.user on ', @@server_uuid), 'created',
   '2026-12-30 01:58:41', 1, '2026-12-30 01:58:42.270', '2026-12-30 01:58:42.393', 3, 3, 0,
   1798595922269, '2026-12-30 01:58:42.270', 3, 0, 2, '{"w0": 1, "w1": 1}'),
  ('user_stats', CONCAT('an analysis of ', DATABASE(), '.user on ', @@server_uuid), 'created',
   '2026-12-30 01:58:41', 1, '2026-12-30 01:58:42.587', '2026-12-30 01:58:42.804', 3, 1, 0,
   1798595922587, '2026-12-30 01:58:42.587', 1, 0, 1, '{"w0": 1}');
