CREATE TABLE expected_t LIKE t;
INSERT INTO expected_t VALUES
  (1, 1 + 8 + 16, 127, 1, 9223372036854775807, 18446744073709551615, 2748, 99999999.99,
    12345678901234567890123456789012345.123456789012345678901234567890, 1.5, 0.30000000000000004,
    '茶 🍵 it''s \\ "x"', 'café', X'00C3A90D0A', '9999-12-31', '23:59:59.999999', '2024-03-10 02:30:00.123456',
    '2025-01-02 03:04:05.678', 2155, 'L', 'a,c', '{"k": [1, 2.5, null], "é": "x"}', 'paid'),
  (2, 2 + 32, -128, 0, -9223372036854775808, 0, 0, -0.01,
    -0.000000000000000000000000000001, -0.25, -1.7976931348623157e308,
    '', '', X'', '1582-10-10', '00:00:00.000001', '1000-01-01 00:00:00',
    '1970-01-01 00:00:01', 1901, 'S', '', '[]', NULL);
-- The staged message for id 3 has no other fields, so it resets them to their defaults.
INSERT INTO expected_t (id, total, name) VALUES (3, 4 + 64, NULL), (4, 128 + 512, 'later'), (5, 256 + 1024, 'later');

CREATE TABLE expected_dead_letters (kafka_partition INT, kafka_offset BIGINT, message_key BLOB, message BLOB);
INSERT INTO expected_dead_letters VALUES (0, 2, '2', '{"id": 2, "total": "many"}');
