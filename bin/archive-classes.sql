-- bin/archive-classes runs this script, so that Flink loads the classes that most scripts need.
CREATE TABLE orders (id BIGINT, customer STRING, amount DECIMAL(12, 2), created TIMESTAMP(3))
WITH ('connector' = 'datagen', 'number-of-rows' = '10');
CREATE TABLE totals (customer STRING PRIMARY KEY NOT ENFORCED, orders BIGINT, amount DECIMAL(38, 2))
WITH ('connector' = 'blackhole');

INSERT INTO totals VALUES ('Alice', 1, 9.99);

INSERT INTO totals
SELECT a.customer, COUNT(*), SUM(b.amount) FROM orders AS a JOIN orders AS b ON a.id = b.id
WHERE a.amount > 0 GROUP BY a.customer;

SET 'execution.runtime-mode' = 'streaming';
INSERT INTO totals SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer;
