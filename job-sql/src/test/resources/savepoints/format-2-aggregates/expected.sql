-- MySQL's own answer for all messages.
CREATE TABLE all_sales (shop VARCHAR(20), product VARCHAR(20), quantity INT, cents INT, big BIGINT, rate DECIMAL(6, 2));
INSERT INTO all_sales VALUES
  ('north', 'tea', 1, 2000000000, 9000000000000000000, 0.10),
  ('north', 'tea', 2, 2000000000, 9000000000000000000, 0.25),
  ('north', 'cake', 2, 7, 5, 1.00),
  ('south', 'tea', 3, -5, -9000000000000000000, 2.50),
  ('south', 'cake', 4, 11, -9000000000000000000, NULL),
  ('east', 'milk', 7, 3, 1, 9.99),
  ('north', 'tea', 8, 2000000000, 9000000000000000001, 0.45),
  ('south', 'cake', 7, 13, 2, 0.50),
  ('south', 'milk', 1, 2, 4, 3.00),
  ('west', 'tea', 9, 1, 1, 1.00);

CREATE TABLE expected_shop_totals LIKE shop_totals;
INSERT INTO expected_shop_totals
  SELECT shop, COUNT(*), AVG(quantity), AVG(big), AVG(rate), AVG(quantity * cents - 1),
    SUM(quantity * cents), SUM(big), SUM((quantity + 1) * rate), SUM(DISTINCT quantity + 1),
    MAX(cents + cents), SUM(quantity) * 10
  FROM all_sales GROUP BY shop;

CREATE TABLE expected_product_totals LIKE product_totals;
INSERT INTO expected_product_totals
  SELECT product, AVG(units), SUM(units * 2 + 1)
  FROM (SELECT shop, product, SUM(quantity) AS units FROM all_sales GROUP BY shop, product) AS per_shop
  GROUP BY product;
