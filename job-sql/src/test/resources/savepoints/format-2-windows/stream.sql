USE CATALOG mysql;

CREATE TEMPORARY TABLE sales (
  shop STRING, sold_at TIMESTAMP(3), quantity INT,
  WATERMARK FOR sold_at AS sold_at - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'timed-sales',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

-- Flink runs these two spellings of a window on different operators, with different state.
EXECUTE STATEMENT SET BEGIN
  INSERT INTO per_minute
  SELECT window_start, shop, COUNT(*), SUM(quantity), AVG(quantity)
  FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(sold_at), INTERVAL '1' MINUTE))
  GROUP BY window_start, window_end, shop;

  INSERT INTO minute_log
  SELECT TUMBLE_START(sold_at, INTERVAL '1' MINUTE), shop, COUNT(*), SUM(quantity), AVG(quantity)
  FROM sales GROUP BY TUMBLE(sold_at, INTERVAL '1' MINUTE), shop;
END;
