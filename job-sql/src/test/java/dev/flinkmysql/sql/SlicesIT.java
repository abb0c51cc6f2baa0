package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** INSERT OVERWRITE with PARTITION, and into a table that is PARTITIONED BY. */
@FlinkMySqlTest
class SlicesIT {
  private Database db;
  private Scripts scripts;

  @BeforeEach
  void grant(Flink flink, Database database) {
    db = database.grant(Scripts.PRIVILEGES);
    scripts = new Scripts(flink, db);
  }

  @Test
  void theManualsRecipeReplacesOneDayAndAnEmptyResultEmptiesIt() throws IOException {
    db.load(ExamplesIT.EXAMPLES.resolve("mysql-rentals.sql"))
        .execute(
            """
            CREATE TABLE daily (dt DATE, rental_id INT, amount DECIMAL(12, 2), PRIMARY KEY (dt, rental_id));
            INSERT INTO daily VALUES ('2026-01-01', 1, 7), ('2026-01-02', 1, 2.99), ('2026-01-02', 9, 1),
              ('2026-01-04', 1, 8), (UTC_DATE - INTERVAL 1 DAY, 9, 1);
            INSERT INTO payment VALUES (5, 1, 3, UTC_DATE - INTERVAL 1 DAY)""");
    String[] recipes =
        Files.readString(Path.of("../docs/sql.md"))
            .split("### One day's report", 2)[1]
            .split("```(sql)?");

    try (ConsoleLines console = new ConsoleLines()) {
      scripts.run(recipes[1], "--var.day=2026-01-02");
      console.await(".daily (dt = '2026-01-02'): 2 written, 1 deleted");
    }
    scripts.run(recipes[1], "--var.day=2026-01-04");

    assertThat(db.query("SELECT * FROM daily WHERE dt < '2026-02-01'"))
        .hasRows(
            row("2026-01-01", 1, "7.00"),
            row("2026-01-02", 1, "2.99"),
            row("2026-01-02", 2, "0.99"),
            row("2026-01-02", 3, "4.99"));

    scripts.run(recipes[5]);
    assertThat(db.count("daily")).isEqualTo(5);
    assertThat(db.query("SELECT rental_id, amount FROM daily WHERE dt > '2026-02-01'"))
        .hasRows(row(1, "3.00"));
  }

  @Test
  void aPartitionedTableLosesOnlyTheSlicesOfTheResult() {
    db.execute(
        """
        CREATE TABLE stock (region VARCHAR(9), shop TINYINT, n INT);
        INSERT INTO stock VALUES ('eu', 1, 0), ('eu', 2, 0), ('us', 1, 0), ('us', 2, 0), (NULL, 1, 0), (NULL, 2, 0)""");
    String declared =
        "CREATE TABLE stock (region STRING, twice AS n * 2, shop TINYINT, n INT) PARTITIONED BY (region, shop) %s;\n"
            .formatted(Scripts.jdbc("stock"));

    scripts.run(
        declared
            + """
            INSERT OVERWRITE stock VALUES ('EU', CAST(1 AS TINYINT), 1), (CAST(NULL AS STRING), CAST(1 AS TINYINT), 2);
            INSERT OVERWRITE stock PARTITION (shop = 2) VALUES ('us', 3), ('us', 4);
            INSERT OVERWRITE stock SELECT region, shop, n FROM stock WHERE n < 0;
            INSERT OVERWRITE stock PARTITION (shop = 2) SELECT region, n FROM stock WHERE n < 0;
            INSERT OVERWRITE stock PARTITION (shop = 2, region = NULL) SELECT n FROM stock WHERE n < 0;
            """);

    assertThat(db.table("stock"))
        .hasRows(
            row("EU", 1, 1),
            row("eu", 2, 0),
            row("us", 1, 0),
            row("us", 2, 3),
            row("us", 2, 4),
            row(null, 1, 2));
  }

  @Test
  void aKeyThatAnotherSliceHoldsFailsTheOverwriteAndChildrenStay() {
    db.execute(
        """
        CREATE TABLE staff (id INT PRIMARY KEY, team VARCHAR(9), pay INT);
        CREATE TABLE badge (id INT, FOREIGN KEY (id) REFERENCES staff (id) ON DELETE CASCADE);
        INSERT INTO staff VALUES (1, 'red', 0), (2, 'blue', 0), (3, 'blue', 0), (4, 'green', 0);
        INSERT INTO badge SELECT id FROM staff""");
    String move =
        "USE CATALOG mysql; INSERT OVERWRITE staff PARTITION (team = 'red') VALUES (%s, 5)";

    assertThat(scripts.failure(move.formatted(2)))
        .contains("Duplicate entry '2'", "replace both slices in one INSERT");
    assertThat(db.query("SELECT COUNT(*), SUM(pay) FROM staff")).hasRows(row(4, 0));

    scripts.run(
        "USE CATALOG mysql; INSERT OVERWRITE staff PARTITION (team) VALUES (2, 'red', 5), (3, 'blue', 0)");
    assertThat(db.table("staff")).hasRows(row(2, "red", 5), row(3, "blue", 0), row(4, "green", 0));
    assertThat(db.table("badge")).hasRows(row(2), row(3), row(4));

    db.execute(
        "DROP TABLE badge", "ALTER TABLE staff DROP PRIMARY KEY, ADD PRIMARY KEY (id, team)");
    scripts.run(move.formatted(4));
    assertThat(db.table("staff")).hasRows(row(4, "red", 5), row(3, "blue", 0), row(4, "green", 0));
  }

  /** The tables are so small that MySQL would rather scan them. */
  @Test
  void itDoesNotWaitForALockedRowOfAnotherSlice() throws SQLException {
    db.setGlobal("innodb_lock_wait_timeout", 1)
        .execute(
            """
            CREATE TABLE leading_key (shop INT, id INT, n INT, PRIMARY KEY (shop, id));
            CREATE TABLE indexed (shop INT, id INT PRIMARY KEY, n INT, KEY (shop));
            CREATE TABLE keyless (shop INT, id INT, n INT, KEY (shop));
            CREATE TABLE fresh (id INT, n INT); INSERT INTO fresh VALUES (1, 1), (2, 1)""");
    List<String> tables = List.of("leading_key", "indexed", "keyless");
    StringBuilder script = new StringBuilder("USE CATALOG mysql; BEGIN STATEMENT SET;");
    try (Connection other = db.connect();
        Statement statement = other.createStatement()) {
      other.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
      other.setAutoCommit(false);
      for (String table : tables) {
        db.execute(
            "INSERT INTO %s SELECT 1, id + 1, 0 FROM fresh; ANALYZE TABLE %1$s; INSERT INTO %1$s VALUES (0, 0, 0), (2, 2000, 0)"
                .formatted(table));
        statement.execute("UPDATE %s SET n = 9 WHERE shop = 0".formatted(table));
        statement.execute("UPDATE %s SET n = 9 WHERE shop = 2".formatted(table));
        script.append(
            "INSERT OVERWRITE %s PARTITION (shop = 1) SELECT * FROM fresh;".formatted(table));
      }
      Scripts.Started started = scripts.start(Scripts.file(script + "END"));
      assertThat(started.end()).succeedsWithin(Duration.ofSeconds(30));
    }
    for (String table : tables) {
      assertThat(db.query("SELECT COUNT(*), SUM(n) FROM " + table)).hasRows(row(4, 2));
    }
  }

  /** Each kind of value first fills its slice, and then empties it. The row 0 is in another. */
  @Test
  @Tag(Tags.FAULTS)
  void aValueOfAnyTypeNamesTheSameSliceWithRowsAndWithout() {
    db.useDaylightSaving();
    String[][] cases = {
      {"VARCHAR(30)", "'${text}'", "'it''s \\\\ 李 */ ?, )'", "'it'"},
      {"VARCHAR(9)", "20260102", "'20260102'", "'20260102x'"},
      {"TEXT", "NULL", "NULL", "''"},
      {"ENUM('a', '1')", "'1'", "'1'", "'a'"},
      {"DATE", "DATE '2026-01-02'", "'2026-01-02'", "NULL"},
      {
        "DATETIME(3)", "'2026-01-02 03:04:05.6'", "'2026-01-02 03:04:05.6'", "'2026-01-02 03:04:05'"
      },
      // In the server's zone, these two instants have the same time on the clock.
      {
        "TIMESTAMP NULL",
        "'2024-11-03 06:30:00'",
        "'2024-11-03 06:30:00+00:00'",
        "'2024-11-03 05:30:00+00:00'"
      },
      {
        "TIMESTAMP NULL, KEY (v)",
        "TIMESTAMP '2024-11-03 06:30:00'",
        "'2024-11-03 06:30:00+00:00'",
        "'2024-11-03 05:30:00+00:00'"
      },
      {"TIME", "TIME '03:04:05'", "'03:04:05'", "'03:04:06'"},
      {"YEAR", "2026", "2026", "2025"},
      {"TINYINT", "${negative}", "-5", "5"},
      {"INT", "'1.5'", "2", "1"},
      {"BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615", "18446744073709551614"},
      {"DECIMAL(5, 2)", "1.005", "1.01", "1.00"},
      {"FLOAT", "0.1", "0.1", "0.2"},
      {"BOOLEAN", "TRUE", "1", "0"},
      {"BIT(8)", "1", "1", "49"},
      {"BINARY(2)", "x'ff00'", "x'ff00'", "x'fe00'"},
    };
    StringBuilder fill = new StringBuilder("USE CATALOG mysql; BEGIN STATEMENT SET;");
    for (int i = 0; i < cases.length; i++) {
      db.execute(
          "CREATE TABLE t%s (n INT, v %s); INSERT INTO t%1$s VALUES (0, %4$s), (1, %3$s); CREATE TABLE old%1$s AS TABLE t%1$s"
              .formatted(i, cases[i][0], cases[i][2], cases[i][3]));
      fill.append(
          "INSERT OVERWRITE t%s PARTITION (v = %s) SELECT n + 1 FROM old0 WHERE n = ${n};\n"
              .formatted(i, cases[i][1]));
    }
    for (int n = 1; n <= 2; n++) {
      scripts.run(
          fill + "END", "--var.text=it's \\ 李 */ ?, )", "--var.negative=-5", "--var.n=" + n);
      for (int i = 0; i < cases.length; i++) {
        assertThat(db.table("t" + i))
            .as(cases[i][0])
            .hasSameRowsAs(
                db.query("SELECT n * 2 AS n, v FROM old%s WHERE n < %s".formatted(i, 3 - n)));
      }
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void theClauseGoesWithHintsColumnListsSortingAndOtherInserts(@TempDir Path folder, Topic topic) {
    db.execute(
        """
        CREATE TABLE src (name VARCHAR(9), n INT, secret INT INVISIBLE);
        INSERT INTO src (name, n) VALUES ('a', 1), ('c', 2000000000), ('b', 3), ('c', 2000000000);
        CREATE TABLE ranks (id INT AUTO_INCREMENT PRIMARY KEY, week INT, name VARCHAR(9), total BIGINT, note CHAR(1) DEFAULT 'x');
        CREATE TABLE copies (name VARCHAR(9), n INT, batch INT INVISIBLE)""");
    topic.send("{\"name\": \"k\", \"n\": 7}");

    scripts.start(
        Scripts.file(
            """
        CREATE TABLE files (name STRING, dt STRING) PARTITIONED BY (dt) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'json');
        CREATE TABLE events (name STRING, n INT) %s;
        INSERT OVERWRITE files PARTITION (dt = 'x') VALUES ('a');
        USE CATALOG mysql;
        INSERT OVERWRITE ranks /*+ OPTIONS('sink.parallelism' = '1') */ PARTITION (`week` = 1) (name, total)
          SELECT name, SUM(n) AS s FROM src GROUP BY name ORDER BY s DESC;
        EXECUTE STATEMENT SET BEGIN
          INSERT OVERWRITE copies PARTITION (batch = 1) SELECT * FROM src WHERE n = 1 AND secret IS NULL;
          INSERT OVERWRITE copies PARTITION (batch = 2) WITH w AS (SELECT name, n FROM src) SELECT * FROM w WHERE n = 3;
        END;
        INSERT INTO copies PARTITION (batch = 2) (SELECT 'u', 1 UNION ALL SELECT 'v', 1);
        INSERT INTO copies PARTITION (batch = 3) SELECT * FROM default_catalog.default_database.events;
        """
                .formatted(folder.toUri(), Scripts.kafka(topic, "json"))));

    assertThat(db.query("SELECT batch, name FROM copies"))
        .eventuallyHasRows(row(1, "a"), row(2, "b"), row(2, "u"), row(2, "v"), row(3, "k"));
    assertThat(db.table("ranks"))
        .hasRows(
            row(1, 1, "c", 4_000_000_000L, "x"), row(2, 1, "b", 3, "x"), row(3, 1, "a", 1, "x"));
    assertThat(folder.resolve("dt=x")).isNotEmptyDirectory();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNumberInOrderByCountsTheColumnsOfTheQuery() {
    db.execute(
        """
        CREATE TABLE src (name CHAR(1), n INT); INSERT INTO src VALUES ('a', 2), ('b', 3), ('c', 1);
        CREATE TABLE top (batch INT, id INT AUTO_INCREMENT PRIMARY KEY, name CHAR(1), n INT)""");

    scripts.run(
        """
        USE CATALOG mysql;
        INSERT OVERWRITE top PARTITION (batch = 1) (name, n) SELECT name, n FROM src ORDER BY 2 DESC LIMIT 1;
        INSERT OVERWRITE top PARTITION (batch = 2) (name, n) SELECT name, n FROM src ORDER BY n""");

    assertThat(db.query("SELECT name FROM top ORDER BY id").column())
        .containsExactly("b", "c", "a", "b");
  }

  @Test
  @Tag(Tags.FAULTS)
  void eachRefusalHasAWayOn() {
    db.execute("CREATE TABLE t (dt DATE, n INT, odd INT AS (n % 2))");
    String insert = "USE CATALOG mysql;\nINSERT OVERWRITE t PARTITION ";

    assertThat(scripts.refusal(insert + "(dt = CAST(NOW() AS DATE)) (n) VALUES (1)"))
        .contains("test.sql:2: PARTITION takes only a literal", "PARTITION (dt)");
    scripts.run(insert + "(dt) (n, dt) SELECT 1, CURRENT_DATE");

    assertThat(scripts.refusal(insert + "(DT = '2026-01-02') (n) VALUES (1)"))
        .contains("test.sql:2: PARTITION names DT", "[dt, n, odd]");
    assertThat(scripts.refusal(insert + "(n = 1, n = 2) (dt) SELECT CURRENT_DATE"))
        .contains("names n twice");
    assertThat(scripts.refusal(insert + "(n = 1) (dt) SELECT CURRENT_DATE, 1"))
        .contains("has 2 columns, but must fill [dt]");
    assertThat(scripts.refusal(insert + "(odd = 1) (n) VALUES (1)")).contains("not generated");
    assertThat(scripts.refusal(insert + "(n) (dt) SELECT CURRENT_DATE")).contains("List it");
    assertThat(scripts.refusal(insert + "(\nn = 1\n) (dt)\nSELECT typo FROM t"))
        .contains("test.sql:5:", "typo");
    assertThat(scripts.refusal(insert.replace(" t ", " typo ") + "(n = 1) VALUES (1)"))
        .contains("test.sql:2:", "typo");
    assertThat(scripts.failure(insert + "(dt = '2026-02-30') (n) SELECT n FROM t WHERE n < 0"))
        .contains("2026-02-30");
    scripts.refusal(insert + "() (n) VALUES (1)");
    scripts.refusal(insert + "(n = 1) PARTITION (odd = 1) (dt) SELECT CURRENT_DATE");
    scripts.run(insert + "(n = 1) (dt) SELECT DATE '2026-01-02'");
    scripts.run(
        "SET table.dynamic-table-options.enabled = false;"
            + insert
            + "(n = 2) (dt) SELECT dt FROM t");

    assertThat(db.table("t")).hasRows(row("2026-01-02", 1, 1), row("2026-01-02", 2, 0));
  }
}
