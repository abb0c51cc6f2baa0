CREATE TABLE expected_items LIKE items;
INSERT INTO expected_items VALUES
  (1, '茶 🍵 it''s \\', 1, 9223372036854775807, 18446744073709551615, 99999999.99, 1.5, 0.30000000000000004,
    X'00FF800D0A', '9999-12-31', '23:59:59', '2024-03-10 02:30:00.123456', '2025-01-02 03:04:05.678', 'L', '{"k": [1, 2.5]}'),
  (2, '茶 🍵 it''s \\', 1, 9223372036854775807, 18446744073709551615, 99999999.99, 1.5, 0.30000000000000004,
    X'00FF800D0A', '9999-12-31', '23:59:59', '2024-03-10 02:30:00.123456', '2025-01-02 03:04:05.678', 'L', '{"k": [1, 2.5]}'),
  (4, '', 0, -9223372036854775808, 0, -0.01, -0.25, -1.7976931348623157e308,
    X'', '1000-01-01', '00:00:00', '1000-01-01 00:00:00', '1970-01-01 00:00:01', 'S', '[]');
INSERT INTO expected_items (id, name) VALUES (5, 'again'), (6, 'too long for the log'), (7, 'later');

CREATE TABLE expected_item_log LIKE item_log;
INSERT INTO expected_item_log VALUES
  ('c', 1, '茶 🍵 it''s \\'), ('c', 2, 'old'), ('c', 3, 'doomed'), ('c', 4, 'old'),
  ('u', 2, '茶 🍵 it''s \\'), ('d', 3, NULL), ('d', 4, NULL), ('c', 4, ''), ('c', 5, 'brief'), ('d', 5, NULL),
  ('c', 7, 'staged'), ('c', 8, 'staged'),
  ('u', 7, 'later'), ('d', 8, NULL), ('c', 5, 'again');

-- The row with id 6 is staged for item_log too. Its name does not fit, so the commit makes it a dead letter.
CREATE TABLE expected_dead_letters (writer VARCHAR(255));
INSERT INTO expected_dead_letters VALUES ('sql_savepoint_fixture -> item_log');
