CREATE TABLE expected_per_minute LIKE per_minute;
INSERT INTO expected_per_minute VALUES
  -- This minute was closed before the savepoint.
  ('2025-01-02 10:00:00', 'north', 2, 1 + 4, 2.5),
  ('2025-01-02 10:00:00', 'south', 1, 2, 2),
  -- This one is open in it. South and east get no later sale in it, so only their saved timers close it.
  ('2025-01-02 10:01:00', 'north', 2, 8 + 129, 68.5),
  ('2025-01-02 10:01:00', 'south', 2, 16 + 65, 40.5),
  ('2025-01-02 10:01:00', 'east', 1, 32, 32),
  ('2025-01-02 10:01:00', 'west', 1, 256, 256);

CREATE TABLE expected_minute_log AS SELECT * FROM expected_per_minute;
