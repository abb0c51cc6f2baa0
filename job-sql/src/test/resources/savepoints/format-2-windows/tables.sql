CREATE TABLE per_minute (
  minute_start DATETIME, shop VARCHAR(20), sales BIGINT, quantity BIGINT, average DECIMAL(12, 3),
  PRIMARY KEY (minute_start, shop)
);
-- With no key, a window that fires twice shows.
CREATE TABLE minute_log (minute_start DATETIME, shop VARCHAR(20), sales BIGINT, quantity BIGINT, average DECIMAL(12, 3));
