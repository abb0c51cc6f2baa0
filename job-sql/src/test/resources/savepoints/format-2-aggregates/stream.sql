USE CATALOG mysql;

CREATE TEMPORARY TABLE sales (
  shop STRING, product STRING, quantity INT, cents INT, big BIGINT, rate DECIMAL(6, 2)
) WITH (
  'connector' = 'kafka',
  'topic' = '${topic}',
  'properties.bootstrap.servers' = '${kafka.bootstrap-servers}',
  'properties.group.id' = 'sales',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

EXECUTE STATEMENT SET BEGIN
  -- The saved revenue needs more than 32 bits, and the saved SUM(big) more than 64.
  INSERT INTO shop_totals
  SELECT shop, COUNT(*), AVG(quantity), AVG(big), AVG(rate), AVG(quantity * cents - 1),
    SUM(quantity * cents), SUM(big), SUM((quantity + 1) * rate), SUM(DISTINCT quantity + 1),
    MAX(cents + cents), SUM(quantity) * 10
  FROM sales GROUP BY shop;

  -- The outer aggregate also takes rows back, so it keeps other accumulators.
  INSERT INTO product_totals
  SELECT product, AVG(units), SUM(units * 2 + 1)
  FROM (SELECT shop, product, SUM(quantity) AS units FROM sales GROUP BY shop, product) AS per_shop
  GROUP BY product;
END;
