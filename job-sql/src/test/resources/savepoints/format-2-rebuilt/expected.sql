CREATE TABLE expected_totals (product VARCHAR(9), quantity BIGINT);
INSERT INTO expected_totals VALUES ('tea', 111), ('cake', 220), ('jam', 2);
