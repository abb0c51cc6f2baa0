USE CATALOG mysql;

CREATE TEMPORARY TABLE item_changes (
  id INT PRIMARY KEY NOT ENFORCED, name STRING, flag BOOLEAN, big BIGINT, huge DECIMAL(20, 0), price DECIMAL(10, 2),
  single FLOAT, twice DOUBLE, raw_bytes BYTES, due DATE, clock TIME, wall TIMESTAMP(6),
  instant TIMESTAMP_LTZ(3), size STRING, doc STRING
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'item-changes',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json'
);

-- The same messages, as rows to append.
CREATE TEMPORARY TABLE item_events (
  op STRING, `before` ROW<id INT>, `after` ROW<id INT, name STRING>
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'item-events',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

INSERT INTO items SELECT * FROM item_changes;

INSERT INTO item_log SELECT op, COALESCE(e.`after`.id, e.`before`.id), e.`after`.name FROM item_events e;
