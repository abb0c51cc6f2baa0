-- Both customers move after the savepoint. The changes must take back the cities of the state.
UPDATE customers SET city = 'Bern' WHERE id IN (2, 3);

CREATE TABLE expected_wide_orders LIKE wide_orders;
INSERT INTO expected_wide_orders VALUES (1, 'Oslo', 1), (2, 'Oslo', 2), (3, 'Oslo', 128), (5, 'Rome', 16), (7, 'Oslo', 512);

CREATE TABLE expected_city_totals LIKE city_totals;
INSERT INTO expected_city_totals SELECT city, COUNT(*), SUM(amount) FROM expected_wide_orders GROUP BY city;
