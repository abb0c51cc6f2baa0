-- Sample tables, and for each job an account with only the privileges that it needs.
SET NAMES utf8mb4;

-- periodic mirrors user into user_copy.
CREATE TABLE user (
  id          BIGINT AUTO_INCREMENT PRIMARY KEY,
  name        VARCHAR(64) NOT NULL,
  age         INT,
  update_time TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  INDEX (update_time)
);
INSERT INTO user (name, age) VALUES ('Alice', 30), ('李雷', 41), ('Bob', 25);

CREATE USER job_periodic IDENTIFIED BY 'sample-password';
GRANT SELECT ON user TO job_periodic;
GRANT CREATE TEMPORARY TABLES ON * TO job_periodic;
GRANT CREATE, ALTER, SELECT, INSERT, UPDATE, DELETE ON user_copy TO job_periodic;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON user_stats TO job_periodic;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON flink_periodic_rounds TO job_periodic;

-- 2pc writes the topic orders to this table. No key would hide an order that was written twice.
CREATE TABLE orders (
  id       BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer VARCHAR(64) NOT NULL,
  amount   DECIMAL(10, 2) NOT NULL
);

CREATE USER job_2pc IDENTIFIED BY 'sample-password';
GRANT INSERT ON orders TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON dead_letters TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_markers TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_staging TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_writers TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_positions TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_topics TO job_2pc;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_columns TO job_2pc;

-- join enriches the topic clicks from this table, into wide_table.
CREATE TABLE user_data_for_join (
  id        BIGINT PRIMARY KEY,
  user_name VARCHAR(64) NOT NULL UNIQUE,
  age       INT
);
INSERT INTO user_data_for_join VALUES (1, 'alice', 30), (2, '李雷', 41);

CREATE USER job_join IDENTIFIED BY 'sample-password';
GRANT SELECT ON user_data_for_join TO job_join;
GRANT CREATE, SELECT, INSERT, UPDATE ON wide_table TO job_join;
GRANT CREATE, INSERT ON dead_letters TO job_join;

-- sql runs the examples, whose tables come from job-sql/examples/mysql-tables.sql.
CREATE USER job_sql IDENTIFIED BY 'sample-password';
GRANT SELECT ON student2 TO job_sql;
GRANT SELECT, INSERT, UPDATE ON my_sink TO job_sql;
GRANT SELECT, INSERT, UPDATE ON student_total TO job_sql;
GRANT SELECT, INSERT, UPDATE ON clicks_per_minute TO job_sql;
GRANT SELECT, INSERT ON late_clicks TO job_sql;
GRANT CREATE, SELECT, INSERT ON dead_letters TO job_sql;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_markers TO job_sql;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_staging TO job_sql;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON sink_writers TO job_sql;
