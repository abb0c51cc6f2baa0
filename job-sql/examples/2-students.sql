-- Lesson 2: a filter, a view, and totals that are upserted into MySQL.
USE CATALOG mysql;

-- code is text. As text, '9' sorts after '10', and CAST would fail the job on 'A7'.
-- TRY_CAST gives NULL there, and the filter drops the row.
CREATE TEMPORARY VIEW low_codes AS
SELECT code, name, score FROM student2 WHERE TRY_CAST(code AS INT) < 10;

SELECT * FROM low_codes ORDER BY code, score;

-- Flink's SUM of INTs is an INT, and overflows in silence: cast first.
-- student_total has the key name, so each total replaces the one from the last run.
INSERT INTO student_total
SELECT name, SUM(CAST(score AS BIGINT)) FROM student2 GROUP BY name;

SELECT * FROM student_total ORDER BY total;
