CREATE TABLE old_sales (id INT PRIMARY KEY, product VARCHAR(9), quantity INT);
INSERT INTO old_sales VALUES (1, 'tea', 100), (2, 'cake', 200);
CREATE TABLE totals (product VARCHAR(9) PRIMARY KEY, quantity BIGINT);
INSERT INTO totals VALUES ('gone', 1);
