package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Passwords that only the script knows, wherever Flink would show them. */
@FlinkMySqlTest
class PasswordsIT {
  private static final String TABLE =
      "CREATE TABLE %s (id INT) WITH ('connector' = 'jdbc', 'table-name' = 'a', %s);\n";
  private static final String ACCOUNT =
      "'username' = 'other_${mysql.username}', 'password' = 'p4ss''w0rd'";
  private static final String DDL =
      TABLE.formatted("t", "'url' = '${mysql.url}', " + ACCOUNT)
          + TABLE.formatted(
              "u", "'url' = '${mysql.url}?user=other_${mysql.username}&password=p4ss''w0rd'")
          + "CREATE CATALOG c WITH ('type' = 'jdbc', 'base-url' = '${server}', 'default-database' = '${db}', %s);\n"
              .formatted(ACCOUNT);

  private Scripts scripts;
  private Database db;
  private String[] args;

  @BeforeEach
  void secondAccount(Flink flink, Database database) {
    db = database.grant("SELECT");
    scripts = new Scripts(flink, db);
    db.execute(
        "CREATE TABLE a (id INT); INSERT INTO a VALUES (1)",
        "CREATE USER other_%1$s IDENTIFIED BY 'p4ss''w0rd'; GRANT SELECT ON * TO other_%1$s"
            .formatted(db.username()));
    args =
        new String[] {"--var.db", db.name(), "--var.server", db.url().replace("/" + db.name(), "")};
  }

  @Test
  void noStatementShowsOne() {
    String output =
        scripts.run(
            DDL
                + """
                SHOW CREATE TABLE t; SHOW CREATE TABLE u; SHOW CREATE TABLE c.${db}.a;
                SHOW CREATE TABLE mysql.${db}.a; DESCRIBE t; SHOW TABLES;
                CREATE VIEW v AS SELECT * FROM t /*+ OPTIONS('password' = 'p4ss''w0rd') */;
                SHOW CREATE VIEW v;
                ALTER TABLE t SET ('password' = 'p4ss''w0rd'); SHOW CREATE TABLE t;
                EXPLAIN SELECT * FROM t /*+ OPTIONS('password' = 'p4ss''w0rd') */;
                EXPLAIN JSON_EXECUTION_PLAN SELECT * FROM u;
                SELECT COUNT(*) + 40 FROM t, u, v, c.${db}.a;
                """,
            args);

    assertThat(output)
        .contains("'password' = '******'", "password=******", "TableSourceScan", "| 41 ")
        .doesNotContain("w0rd", db.password());
  }

  @Test
  void noErrorShowsOne() {
    assertThat(scripts.refusal(DDL.replace("w0rd", "w0rdy") + "SELECT * FROM u", args))
        .contains("refused the login")
        .doesNotContain("w0rd");
    for (String mistake :
        List.of(
            DDL + "SELECT * FROM u /*+ OPTIONS('connector' = 'jbdc') */",
            TABLE.formatted("t", "'password' 'p4ss''w0rd'"),
            TABLE.formatted("t", "'password' == 'w0rd'"),
            TABLE.formatted("t", "'password' = w0rd"),
            TABLE.formatted("t", "'password' = \"w0rd\""),
            TABLE.formatted("t", "'url' '${mysql.url}?password=w0rd'"),
            TABLE.formatted("t", "'url' = 'jdbc:msql://u:w0rd@db/shop'") + "SELECT * FROM t",
            "SELECT 1 '${mysql.password}' FROM")) {
      assertThat(scripts.refusal(mistake, args)).as(mistake).doesNotContain("w0rd", db.password());
    }
  }
}
