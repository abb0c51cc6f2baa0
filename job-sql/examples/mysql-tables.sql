-- The lessons' tables. This file is for MySQL itself: mysql shop < mysql-tables.sql
SET NAMES utf8mb4;

-- Flink tells a from A. A key with a binary collation does too, so no row overwrites another.
CREATE TABLE my_sink (
  `value` VARCHAR(40) COLLATE utf8mb4_0900_bin PRIMARY KEY,
  `count` BIGINT,
  name    VARCHAR(40)
) CHARSET utf8mb4;

CREATE TABLE student2 (code VARCHAR(10), name VARCHAR(40), score INT) CHARSET utf8mb4;
INSERT INTO student2 VALUES
  ('1', 'Alice', 10), ('1', 'Alice', 20), ('9', '李雷', 85), ('10', 'Bob', 70),
  ('A7', 'Max', 2000000000), ('A7', 'Max', 2000000000);

CREATE TABLE student_total (
  name  VARCHAR(40) COLLATE utf8mb4_0900_bin PRIMARY KEY,
  total BIGINT
) CHARSET utf8mb4;

CREATE TABLE clicks_per_minute (
  window_start DATETIME,
  site         VARCHAR(255) COLLATE utf8mb4_0900_bin,
  clicks       BIGINT NOT NULL,
  PRIMARY KEY (window_start, site)
) CHARSET utf8mb4;
