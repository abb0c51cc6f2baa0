USE CATALOG mysql;

-- With no key declared, Flink keeps the joined rows in state, in front of the sink.
CREATE TEMPORARY TABLE order_changes (
  id INT NOT NULL, customer_id INT, amount INT, proc_time AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'order-changes',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json'
);

-- With a key, it keeps each order's last row in state, behind the source.
CREATE TEMPORARY TABLE keyed_order_changes (
  id INT PRIMARY KEY NOT ENFORCED, customer_id INT, amount INT, proc_time AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'keyed-order-changes',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json'
);

INSERT INTO wide_orders
SELECT o.id, c.city, o.amount
FROM order_changes o JOIN customers FOR SYSTEM_TIME AS OF o.proc_time c ON c.id = o.customer_id;

SET 'table.exec.source.cdc-events-duplicate' = 'true';

INSERT INTO city_totals
SELECT c.city, COUNT(*), SUM(o.amount)
FROM keyed_order_changes o JOIN customers FOR SYSTEM_TIME AS OF o.proc_time c ON c.id = o.customer_id
GROUP BY c.city;
