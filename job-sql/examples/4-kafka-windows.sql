-- Example 4: clicks from Kafka, counted per site and minute, into MySQL. It runs until stopped,
-- and the same command goes on from there. Needs --kafka.bootstrap-servers and --var.topic.
--   {"site": "a.example", "time": "2026-01-02 03:04:05"}
USE CATALOG mysql;

-- Checkpoints are on, every 5 seconds unless a script says otherwise. Each one saves the offsets
-- and the open minutes together, and only then do its rows show in MySQL.
SET 'execution.checkpointing.interval' = '2 s';

-- A message that does not fit these columns goes to the table dead_letters, with the reason.
-- So does a click that is more than a day in the future, because it would make all others late.
CREATE TEMPORARY TABLE clicks (
  site STRING NOT NULL,
  `time` TIMESTAMP(3),
  -- A minute is closed once clicks from 5 seconds after its end arrive.
  WATERMARK FOR `time` AS `time` - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  -- Only for the first run.
  'scan.startup.mode' = 'earliest-offset',
  -- Without this, no window closes while one partition has no clicks.
  'scan.watermark.idle-timeout' = '10 s',
  'format' = 'json'
);

-- A window drops late clicks, so this view marks them first. A click is late if the watermark has
-- reached the last millisecond of its minute. Before the first watermark the comparison is NULL,
-- and IS TRUE makes that "not late".
CREATE TEMPORARY VIEW checked_clicks AS
SELECT site, `time`,
  (CURRENT_WATERMARK(`time`) >= FLOOR(`time` TO MINUTE) + INTERVAL '59.999' SECOND) IS TRUE AS late
FROM clicks;

CREATE TEMPORARY VIEW clicks_in_time AS SELECT site, `time` FROM checked_clicks WHERE NOT late;

-- The INSERTs of a statement set share one reader, and so one watermark. So each click is either
-- counted or kept as late.
EXECUTE STATEMENT SET BEGIN
  INSERT INTO clicks_per_minute
  SELECT window_start, site, COUNT(*)
  FROM TABLE(TUMBLE(TABLE clicks_in_time, DESCRIPTOR(`time`), INTERVAL '1' MINUTE))
  GROUP BY window_start, window_end, site;

  INSERT INTO late_clicks SELECT `time`, site FROM checked_clicks WHERE late;
END;
