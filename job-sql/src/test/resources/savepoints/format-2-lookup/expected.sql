CREATE TABLE expected_wide_orders LIKE wide_orders;
INSERT INTO expected_wide_orders VALUES (1, 'Rome', 32), (3, 'Oslo', 128), (5, 'Rome', 16), (6, 'Oslo', 256), (7, 'Oslo', 512);

-- Lima loses its only order after the savepoint, and with it its row.
CREATE TABLE expected_city_totals LIKE city_totals;
INSERT INTO expected_city_totals SELECT city, COUNT(*), SUM(amount) FROM expected_wide_orders GROUP BY city;
