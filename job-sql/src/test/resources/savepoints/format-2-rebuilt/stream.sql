USE CATALOG mysql;
SET 'table.local-time-zone' = 'UTC';
CREATE TEMPORARY TABLE sales (product STRING, quantity INT) WITH (
  'connector' = 'kafka', 'topic' = '${topic}', 'format' = 'json',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'rebuilt',
  'scan.startup.mode' = 'earliest-offset');
CREATE TEMPORARY VIEW all_sales AS
  SELECT product, quantity FROM old_sales UNION ALL SELECT product, quantity FROM sales;
INSERT INTO totals SELECT product, SUM(quantity) FROM all_sales GROUP BY product;
