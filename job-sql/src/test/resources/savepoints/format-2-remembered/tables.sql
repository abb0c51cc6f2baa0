CREATE TABLE customers (id INT PRIMARY KEY, city VARCHAR(20) NOT NULL);
INSERT INTO customers VALUES (1, 'Oslo'), (2, 'Rome'), (3, 'Lima');
CREATE TABLE wide_orders (id INT PRIMARY KEY, city VARCHAR(20), amount INT);
CREATE TABLE city_totals (city VARCHAR(20) PRIMARY KEY, orders BIGINT, amount BIGINT);
