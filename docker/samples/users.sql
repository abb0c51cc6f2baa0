UPDATE user SET age = age + 1 WHERE id = 1;
DELETE FROM user WHERE id = 3;
INSERT INTO user (name, age) VALUES ('Dana', 19);
