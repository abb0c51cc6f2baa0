package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** ORDER BY 2 means the query's second column, in whatever order the INSERT lists its columns. */
@FlinkMySqlTest
class SortPositionsIT {
  @Test
  void aPositionCountsTheColumnsOfTheQuery(Flink flink, Database db) {
    db.grant(Scripts.PRIVILEGES)
        .execute(
            """
            CREATE TABLE s (x INT, y INT); INSERT INTO s VALUES (1, 9), (3, 7), (2, 8);
            CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, b INT)""");
    Scripts scripts = new Scripts(flink, db);
    for (String query :
        List.of(
            "SELECT x, y FROM s ORDER BY 2 LIMIT 1",
            "(select * from s order by 1 desc limit 1)",
            "SELECT x, SUM(y) FROM s GROUP BY x ORDER BY SIGN(x), 2 FETCH FIRST 1 ROW ONLY",
            "SELECT x, y FROM s UNION SELECT x, y FROM s ORDER BY 1 DESC LIMIT 1")) {
      db.execute("DELETE FROM t");
      scripts.run("USE CATALOG mysql; INSERT INTO t (a, b) " + query);
      assertThat(db.query("SELECT a, b FROM t")).as(query).hasRows(row(3, 7));
    }

    scripts.run("USE CATALOG mysql; INSERT OVERWRITE t (a, b) SELECT x, y FROM s ORDER BY 2");
    assertThat(db.query("SELECT a FROM t ORDER BY id").column()).containsExactly("3", "2", "1");
  }
}
