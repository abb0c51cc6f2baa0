CREATE TABLE items (
  id INT PRIMARY KEY, name VARCHAR(30), flag BIT(1), big BIGINT, huge BIGINT UNSIGNED, price DECIMAL(10, 2),
  single FLOAT, twice DOUBLE, raw_bytes VARBINARY(20), due DATE, clock TIME, wall DATETIME(6),
  instant TIMESTAMP(3) NULL, size ENUM('S', 'M', 'L'), doc JSON
);
CREATE TABLE item_log (op CHAR(1), id INT, name VARCHAR(12));
