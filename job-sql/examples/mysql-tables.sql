-- The examples' tables. This file is for MySQL itself: mysql shop < mysql-tables.sql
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
CREATE TABLE late_clicks (clicked_at DATETIME(3) NOT NULL, site VARCHAR(255) NOT NULL) CHARSET utf8mb4;

-- Example 5.
CREATE TABLE buyers (email VARCHAR(100) PRIMARY KEY, city VARCHAR(40)) CHARSET utf8mb4;
INSERT INTO buyers VALUES ('ann@example.com', 'Oslo'), ('li@example.com', '上海');
CREATE TABLE prices (sku VARCHAR(20) PRIMARY KEY, price DECIMAL(8, 2)) CHARSET utf8mb4;
INSERT INTO prices VALUES ('TEA', 3.50), ('CAKE', 4.25);
CREATE TABLE order_lines (
  order_id   BIGINT NOT NULL,
  ordered_at TIMESTAMP(3) NULL,
  city       VARCHAR(40),
  sku        VARCHAR(20),
  amount     DECIMAL(12, 2)
) CHARSET utf8mb4;

-- Example 6.
CREATE TABLE accounts (id INT PRIMARY KEY, branch VARCHAR(40), balance DECIMAL(12, 2)) CHARSET utf8mb4;
CREATE TABLE branch_totals (
  branch  VARCHAR(40) COLLATE utf8mb4_0900_bin PRIMARY KEY,
  balance DECIMAL(20, 2)
) CHARSET utf8mb4;
