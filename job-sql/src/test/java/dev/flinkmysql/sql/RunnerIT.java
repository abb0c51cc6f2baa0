package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.Scripts.jdbc;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Statements, output and error messages. */
@FlinkMySqlTest
class RunnerIT {
  private static final String ENDLESS =
      "CREATE TEMPORARY TABLE ticks (n INT, p AS PROCTIME()) WITH ('connector' = 'datagen');\n";

  private static final String AT_LEAST_ONCE =
      "/*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */";

  private Scripts scripts;
  private Database db;

  @BeforeEach
  void tables(Flink flink, Database database) {
    db = database.grant("SELECT, INSERT, UPDATE, DELETE");
    scripts = new Scripts(flink, db);
    db.execute(
        "CREATE TABLE a (id INT PRIMARY KEY, name VARCHAR(40)); CREATE TABLE b LIKE a",
        "CREATE TABLE keyless (id INT)");
  }

  @Test
  void runsStatementsAndBothFormsOfSetInOrder() {
    scripts.run(
        """
        USE CATALOG mysql;
        BEGIN STATEMENT SET;
          INSERT INTO a VALUES (1, '${name}');
          INSERT INTO keyless VALUES (${n});
        END;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO b SELECT * FROM a;
        END""",
        "--var.name",
        "x'); DROP TABLE a; --",
        "--var.n",
        "7");

    assertThat(db.table("b")).hasRows(row(1, "x'); DROP TABLE a; --"));
    assertThat(db.table("keyless")).hasRows(row(7));
  }

  @Test
  void printsAlignedTablesAndChangelogs() {
    db.execute("INSERT INTO a VALUES (10, '王小明'), (20, 'longer than thirty characters, by some')");

    String output =
        scripts.run(
            """
            USE CATALOG mysql;
            SET 'execution.runtime-mode' = 'streaming';
            SET parallelism.default = 1;
            SELECT SUM(id) AS total FROM a;
            RESET 'execution.runtime-mode';
            SELECT id AS `编号`, name FROM a ORDER BY id;
            """);

    assertThat(output)
        .isEqualToNormalizingNewlines(
            """
            +----+-------+
            | op | total |
            +----+-------+
            | +I | 10    |
            | -U | 10    |
            | +U | 30    |
            +----+-------+
            3 rows
            +------+----------------------------------------+
            | 编号 | name                                   |
            +------+----------------------------------------+
            | 10   | 王小明                                 |
            | 20   | longer than thirty characters, by some |
            +------+----------------------------------------+
            2 rows
            """);
  }

  @Test
  void refusesAMistakeWithItsLineBeforeAnythingRuns() {
    String[][] cases = {
      {"SELECT id,\n  nme FROM a", "test.sql:4: Column 'nme' not found"},
      {"SELECT * FROM nowhere", "test.sql:3: Object 'nowhere' not found"},
      {"SELEC 1", "test.sql:3: A statement cannot start with SELEC"},
      {"SELECT '${day}'", "test.sql:3: ${day} has no value"},
      {"SET 'a' = 'b'\nSELECT 1", "test.sql:3: Write SET"},
      {"CREATE TEMPORARY TABLE t (\nid INT,\nvalue INT)", "test.sql:5: ", "`value`"},
      {"CREATE TEMPORARY TABLE t (id INT, time STRING)", "`time`"},
      {"CREATE TEMPORARY TABLE t (user STRING)", "`user`"},
      {"SELECT id, count FROM a", "`count`"},
      {"SELECT COUNT(*) AS count FROM a", "`count`"},
      {"SELECT value FROM a", "`value`"},
      {"SELECT time FROM a", "`time`"},
      {"SELECT id, user FROM a", "`user`"},
      {"SELECT id FROM a WHERE user = 'x'", "`user`"},
      {"SELECT a.user FROM a", "`user`"},
      {"SELECT * FROM user", "`user`"},
      {"INSERT INTO a (id, value) VALUES (1, 2)", "`value`"},
      {"CREATE VIEW v AS SELECT 1", "CREATE TEMPORARY VIEW"},
      {"CREATE TABLE t WITH ('connector' = 'print') AS SELECT 1", "not supported"},
      {"CREATE TEMPORARY TABLE t (age INT) " + jdbc("a") + "; SELECT * FROM t", "no column `age`"},
      {
        "CREATE TEMPORARY TABLE t (id INT) " + jdbc("gone") + "; SELECT * FROM t",
        "gone does not exist"
      },
      {"SELECT * FROM a /*+ OPTIONS('scan.fetchsize' = '1') */", "scan.fetchsize"},
      {
        "CREATE TEMPORARY TABLE t (id INT, PRIMARY KEY (id) NOT ENFORCED) "
            + jdbc("keyless")
            + ";\nINSERT INTO t VALUES (1)",
        "test.sql:4: The PRIMARY KEY (`id`) is declared",
        "ADD UNIQUE KEY (`id`)"
      },
      {ENDLESS + "INSERT INTO keyless SELECT n FROM ticks", "GRANT CREATE", "'at-least-once'"},
      {
        ENDLESS + "INSERT INTO keyless " + AT_LEAST_ONCE + " SELECT n FROM ticks",
        "keyless would keep them twice",
        "--accept-duplicates"
      },
      {"CREATE TEMPORARY TABLE old (id INT)", "`old`"},
      {"SELECT id FROM a AS system", "`system`"},
      {"# Bob's report\nSELECT 1;\n\nSELECT 'x'", "test.sql:3: # starts a comment in MySQL"},
      {
        ENDLESS + "INSERT INTO b " + AT_LEAST_ONCE + " SELECT RAND_INTEGER(9), 'x' FROM ticks",
        "may give them new keys"
      },
      {
        ENDLESS + "INSERT INTO b SELECT id, name FROM ticks JOIN a ON n = id",
        "only in a UNION ALL",
        "FOR SYSTEM_TIME AS OF"
      },
      {
        ENDLESS
            + "CREATE TEMPORARY VIEW a AS SELECT n AS id FROM ticks; INSERT INTO keyless "
            + AT_LEAST_ONCE
            + " SELECT id FROM a",
        "--accept-duplicates"
      },
    };
    SoftAssertions.assertSoftly(
        softly -> {
          for (String[] mistake : cases) {
            softly.check(
                () -> {
                  String message =
                      scripts.refusal(
                          "USE CATALOG mysql;\nINSERT INTO a VALUES (1, 'x');\n" + mistake[0]);

                  for (int i = 1; i < mistake.length; i++) {
                    assertThat(message).as(mistake[0]).contains(mistake[i]).doesNotContain("\tat ");
                  }
                });
          }
        });
    assertThat(scripts.refusal("SELECT COUNT(*), FROM t ORDER BY 1")).doesNotContain("reserved");
  }

  @Test
  void aFailureNamesTheRowsThatStayAndOnlyAFinishedRunAppendsAgain(@TempDir Path state) {
    String script =
        """
        USE CATALOG mysql;
        INSERT INTO keyless VALUES (1);
        INSERT INTO b SELECT CAST(name AS INT), name FROM a""";
    String[] args = {"--state.dir", state.toString(), "-Drestart-strategy.type=none"};
    db.execute("INSERT INTO a VALUES (1, 'no number')");

    assertThat(scripts.failure(script, args)).contains("test.sql:3: ", "test.sql:2");
    db.execute("DELETE FROM a");
    assertThat(scripts.refusal(script, args)).contains("test.sql:2", "--fresh");
    assertThat(db.table("keyless")).hasRows(row(1));

    scripts.run(script, "--state.dir", state.toString(), "--fresh");
    scripts.run(script, args);
    assertThat(db.table("keyless")).hasRows(row(1), row(1), row(1));
  }

  @Test
  void aFixedJobIdAllowsAScriptOfOneJob() {
    String key = "$internal.pipeline.job-id";
    String id = "0123456789abcdef0123456789abcdef";
    String fixed = "-D" + key + "=" + id;
    String first = "USE CATALOG mysql; INSERT INTO a VALUES (1, 'x');\n";
    String second = "INSERT INTO b VALUES (1, 'x');";
    String stream = ENDLESS + "INSERT INTO b " + AT_LEAST_ONCE + " SELECT n, 'x' FROM ticks";

    assertThat(
            List.of(
                scripts.refusal(first + second, fixed),
                scripts.refusal(first + "SELECT 1", fixed),
                scripts.refusal(first + stream, fixed),
                scripts.refusal(first, fixed, "--interval", "1 s"),
                scripts.refusal(first, fixed, "--rounds", "2"),
                scripts.refusal("SET '%s' = '%s';".formatted(key, id) + first + second)))
        .allSatisfy(message -> assertThat(message).contains("only one Flink job", "STATEMENT SET"));

    scripts.run(
        """
        USE CATALOG mysql; SHOW TABLES; EXPLAIN SELECT 1;
        EXECUTE STATEMENT SET BEGIN INSERT INTO a VALUES (1, 'x'); INSERT INTO b VALUES (2, 'x'); END""",
        fixed,
        "--rounds",
        "1");
    assertThat(db.query("SELECT id FROM a UNION SELECT id FROM b")).hasRows(row(1), row(2));
  }

  @Test
  void refusesAMissingPrivilegeWithItsGrant() {
    db.execute("REVOKE DELETE ON * FROM " + db.username());
    assertThat(
            scripts.refusal(
                "USE CATALOG mysql;"
                    + ENDLESS
                    + "INSERT INTO a SELECT n, 'x' FROM ticks ORDER BY n LIMIT 1"))
        .contains("GRANT DELETE ON");
    db.execute("REVOKE UPDATE ON * FROM " + db.username());
    assertThat(scripts.refusal("USE CATALOG mysql; INSERT INTO a VALUES (1, 'x')"))
        .contains("GRANT UPDATE ON");
  }

  @Test
  void runsTheDdlOfOldTutorialsAndPrintsItsModernForm() {
    db.execute("INSERT INTO a VALUES (1, 'to be replaced')");
    String output =
        scripts.run(
            """
            CREATE TABLE t (id INT, name VARCHAR) WITH (
              'connector.type' = 'jdbc',
              'connector.url' = '${mysql.url}?serverTimezone=UTC&useSSL=true&characterEncoding=utf8',
              'connector.table' = 'a',
              'connector.driver' = 'com.mysql.jdbc.Driver',
              'connector.username' = '${mysql.username}',
              'connector.password' = '${mysql.password}'
            );
            INSERT INTO t VALUES (1, '😀');
            """);

    assertThat(db.table("a")).hasRows(row(1, "😀"));
    assertThat(output)
        .contains(
            "PRIMARY KEY (id) NOT ENFORCED",
            "'connector' = 'jdbc'",
            "'table-name' = 'a'",
            "'password' = '******'");
  }

  @Test
  void looksUpRowsForAStreamAndAppendsThemOnRequest() {
    db.execute("INSERT INTO a VALUES (5, 'alice')");
    Scripts.Started stream =
        scripts.start(
            Scripts.file(
                """
                USE CATALOG mysql;
                CREATE TEMPORARY TABLE ticks (n INT, p AS PROCTIME()) WITH ('connector' = 'datagen',
                  'rows-per-second' = '20', 'fields.n.min' = '5', 'fields.n.max' = '5');
                INSERT INTO keyless /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */
                SELECT id FROM ticks JOIN a FOR SYSTEM_TIME AS OF p ON n = id;
                SELECT 'goes on';
                """),
            "--accept-duplicates");

    assertThat(db.query("SELECT DISTINCT id FROM keyless")).eventuallyHasRows(row(5));
    Await.until("the next statement", () -> stream.out().size() > 0);
    stream.job().awaitCheckpoint();
    assertThat(stream.end()).isNotDone();
  }
}
