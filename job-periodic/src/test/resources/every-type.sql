-- The lowest, the highest and the oddest values of each column type.
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';

CREATE TABLE numbers (
  id INT AUTO_INCREMENT PRIMARY KEY,
  bool BOOLEAN, signed BIGINT, natural_number BIGINT UNSIGNED, padded SMALLINT(5) ZEROFILL,
  exact DECIMAL(65, 30), short_float FLOAT, fixed_float FLOAT(7, 3), long_float DOUBLE,
  fixed_double DOUBLE(20, 5), bits BIT(64), nibble BIT(4));
INSERT INTO numbers VALUES
  (0, -128, -9223372036854775808, 0, 0, CONCAT('-', REPEAT(9, 35), '.', REPEAT(9, 30)),
   -3.4028234e38, -9999.999, -1.7976931348623157e308, -0.00001, 0, 0),
  (1, 127, 9223372036854775807, 18446744073709551615, 65535, 1e-30,
   1.4e-45, 0.001, 4.9e-324, 123456789012.34567, ~0, 15),
  (2, 2, 0, 1, 7, 0, 16777217, 1234.567, 0.1e0 + 0.2e0, 0.1, 0x2731, 1),
  (3, 0, 0, 0, 0, 0, -0e0, 0, -0e0, 0, 0, 0);
INSERT INTO numbers (id) VALUES (4);

CREATE TABLE times (
  id INT PRIMARY KEY,
  yr YEAR, day DATE, span TIME(6), wall DATETIME(6), instant TIMESTAMP(6) NULL,
  touched TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, KEY (touched));
INSERT INTO times VALUES
  (0, 0, '0000-00-00', '-838:59:59', '0000-00-00', '0000-00-00', NULL),
  (1, 2155, '2023-02-31', '838:59:59', '9999-12-31 23:59:59.999999', '2038-01-19 03:14:07.999999', '2001-01-01'),
  (2, 1901, '1582-10-08', '-00:00:00.000001', '2025-03-09 02:15:00', '1970-01-01 00:00:01', '2001-01-01'),
  (3, 2000, '2024-00-00', '24:00:00', '0001-01-01', '2025-11-02 05:45:00', '2001-01-01');
INSERT INTO times (id) VALUES (4);

CREATE TABLE strings (
  id INT PRIMARY KEY,
  fixed CHAR(5), unicode VARCHAR(20), western VARCHAR(9) CHARSET latin1, chinese TEXT CHARSET gbk,
  japanese VARCHAR(9) CHARSET sjis, wide VARCHAR(9) CHARSET utf32, fixed_bytes BINARY(4), bytes LONGBLOB,
  choice ENUM('2', '1', '', 'a''b', '中'), choices SET('2', '1', 'x'),
  hidden INT INVISIBLE DEFAULT 7, length_now INT AS (LENGTH(unicode)) VIRTUAL,
  length_kept INT AS (LENGTH(unicode)) STORED);
INSERT INTO strings (id, fixed, unicode, western, chinese, japanese, wide, fixed_bytes, bytes, choice, choices) VALUES
  (0, '', '', '', '', '', '', '', '', '', ''),
  (1, ' a', '😀\0\\''"\r\n\Z ', x'81E9FF', '縗中', x'81608790', '😀a', x'00', x'FFFE275C00', '1', '1,x'),
  (2, 'NULL', '\\N', '?', 'NULL', '表', ' ', x'20202020', REPEAT(x'C0', 300000), '中', '2');
INSERT INTO strings (id, hidden, choice) VALUES (3, 8, NULL), (4, 9, 'no such label');

CREATE TABLE structures (id INT PRIMARY KEY, document JSON, shape GEOMETRY, place POINT SRID 4326);
INSERT INTO structures VALUES
  (0, 'null', ST_GeomFromText('GEOMETRYCOLLECTION EMPTY'), ST_GeomFromText('POINT(-33.9 151.2)', 4326)),
  (1, '{"b": [1.0, 1e300, 18446744073709551615, 0.1], "😀": "\\u0000\\"\\\\"}', ST_GeomFromText('POINT(0.1 1e-9)'), NULL),
  (2, NULL, NULL, NULL);
