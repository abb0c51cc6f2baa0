-- Lesson 4: clicks from Kafka, counted per site and minute, into MySQL. It runs until stopped.
-- Needs --kafka.bootstrap-servers and --var.topic. A message looks like this:
--   {"site": "a.example", "time": "2026-01-02 03:04:05"}
USE CATALOG mysql;

-- 'format' = 'json' would fail on one bad message, again after every restart. So the message
-- is read as text, and JSON_VALUE gives NULL for what it cannot find.
CREATE TEMPORARY TABLE clicks (
  message STRING,
  site AS JSON_VALUE(message, '$.site'),
  -- An event time cannot be NULL. A message without one is dated 1970 and set aside below.
  click_time AS COALESCE(
    TRY_CAST(REPLACE(JSON_VALUE(message, '$.time'), 'T', ' ') AS TIMESTAMP(3)),
    TIMESTAMP '1970-01-01 00:00:00.000'),
  -- A minute is closed once clicks from 5 seconds after its end arrive. Later ones are not counted.
  WATERMARK FOR click_time AS click_time - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  -- Each run counts from the start again, and the key makes it overwrite the same rows.
  'scan.startup.mode' = 'earliest-offset',
  -- Otherwise one partition without clicks holds every minute open.
  'scan.watermark.idle-timeout' = '10 s',
  'format' = 'raw'
);

CREATE TEMPORARY VIEW good_clicks AS
SELECT site, click_time FROM clicks
WHERE CHAR_LENGTH(site) <= 255 AND click_time > TIMESTAMP '1970-01-01 00:00:00';

INSERT INTO clicks_per_minute
SELECT window_start, site, COUNT(*)
FROM TABLE(TUMBLE(TABLE good_clicks, DESCRIPTOR(click_time), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, site;
