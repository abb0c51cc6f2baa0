-- With no key, a row that is written twice shows.
CREATE TABLE t (
  id INT NOT NULL CHECK (id > 0),
  tiny TINYINT, flag BOOLEAN, big BIGINT, huge BIGINT UNSIGNED, bits BIT(12),
  price DECIMAL(10, 2), wide DECIMAL(65, 30), single FLOAT, twice DOUBLE,
  name VARCHAR(20), latin VARCHAR(20) CHARSET latin1, bytes VARBINARY(20),
  day DATE, clock TIME(6), wall DATETIME(6), instant TIMESTAMP(3) NULL, born YEAR,
  size ENUM('S', 'M', 'L'), tags SET('a', 'b', 'c'), doc JSON,
  status VARCHAR(10) DEFAULT 'new'
);
