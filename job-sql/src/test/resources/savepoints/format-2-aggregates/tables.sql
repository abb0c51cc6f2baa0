CREATE TABLE shop_totals (
  shop VARCHAR(20) PRIMARY KEY, sales BIGINT,
  avg_quantity DECIMAL(12, 3), avg_big DECIMAL(24, 3), avg_rate DECIMAL(12, 3), avg_revenue DECIMAL(24, 3),
  revenue BIGINT, sum_big DECIMAL(30, 0), fees DECIMAL(12, 2), sum_distinct BIGINT,
  max_doubled BIGINT, tenfold BIGINT
);
CREATE TABLE product_totals (product VARCHAR(20) PRIMARY KEY, avg_units DECIMAL(12, 3), points BIGINT);
