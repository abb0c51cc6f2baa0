package dev.flinkmysql.common.write;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Upserts write each key once, and only new keys use up AUTO_INCREMENT ids. */
@FlinkMySqlTest
class UpsertsIT {
  private static final List<String> COLUMNS = List.of("k", "version", "n", "state");
  private static final String VALUES = "version INT, n SMALLINT, state ENUM('a', 'b') DEFAULT 'a'";

  private Database db;
  private Connection connection;

  @BeforeEach
  void connect(Database db) throws SQLException {
    this.db = db.grant("CREATE, SELECT, INSERT, UPDATE, DELETE");
    connection = MySql.of(db.url(), db.username(), db.password()).connect();
  }

  @AfterEach
  void disconnect() throws SQLException {
    connection.close();
  }

  /** A CHECK keeps the rows of a key from being merged. */
  @ParameterizedTest
  @CsvSource({"upsert, ''", "upsert, CHECK (n > 0)", "changes, ''"})
  void onlyNewKeysUseUpIds(String kind, String check) throws SQLException {
    create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) UNIQUE", check);
    TableWriter writer = writer(kind, "t", new ReplaceRow(List.of("n"), null));

    for (int round = 0; round < 3; round++) {
      write(
          writer,
          IntStream.range(0, 1_500)
              .mapToObj(i -> input((i % 20 < 10 ? "k" : "K") + i % 10, 1, 1))
              .toList());
    }
    write(writer, List.of(input("last", 1, 1)));

    assertThat(db.query("SELECT COUNT(*), MAX(id), SUM(n) FROM t")).hasRows(row(11, 11, 4_501));
  }

  @ParameterizedTest
  @ValueSource(strings = {"upsert", "changes"})
  void theLastRowWinsIfTwoSpellingsAreStoredAsOneKey(String kind) throws SQLException {
    create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(2) UNIQUE", "");
    db.execute("INSERT INTO t (k) VALUES ('ab')");

    write(
        writer(kind, "t", ReplaceRow.ALWAYS),
        List.of(input("ab", 1, 1), input("ab ", 1, 2), input("ab", 1, 3)));

    assertThat(db.query("SELECT id, k, n FROM t")).hasRows(row(1, "ab", 3));
  }

  @ParameterizedTest
  @ValueSource(strings = {"upsert", "changes"})
  void atTheLimitOfTheIdNoRowOfAnotherKeyIsTouched(String kind) throws SQLException {
    create("t", "id TINYINT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) UNIQUE", "");
    db.execute("INSERT INTO t VALUES (5, 'ann', 1, 1, 'a'), (127, 'bob', 1, 1, 'a')");
    TableWriter writer = writer(kind, "t", ReplaceRow.ALWAYS);

    write(writer, List.of(input("ann", 2, 2), input("bob", 2, 2)));
    if (kind.equals("changes")) {
      assertThatThrownBy(() -> write(writer, List.of(input("cy", 3, 3))))
          .hasMessageContaining("'127'");
      Sql.execute(connection, "ROLLBACK");
    } else {
      write(writer, List.of(input("cy", 3, 3)));
      assertThat(db.query("SELECT reason LIKE '%has no id left%' FROM dead_letters"))
          .hasRows(row(1));
    }

    assertThat(db.query("SELECT id, k, n FROM t")).hasRows(row(5, "ann", 2), row(127, "bob", 2));

    db.execute("ALTER TABLE t MODIFY id INT AUTO_INCREMENT");
    write(writer, List.of(input("cy", 3, 3)));
    assertThat(db.query("SELECT k, n FROM t WHERE id > 127")).hasRows(row("cy", 3));
  }

  @Test
  void aKeyThatItsColumnCannotHoldIsADeadLetter() throws SQLException {
    create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) CHARSET latin1 UNIQUE", "");

    write(writer("upsert", "t", ReplaceRow.ALWAYS), List.of(input("ann", 1, 1), input("😀", 1, 2)));

    assertThat(db.query("SELECT k FROM t")).hasRows(row("ann"));
    assertThat(
            db.query(
                "SELECT topic, kafka_partition, CONVERT(message USING utf8mb4) FROM dead_letters"))
        .hasRows(row("(record for t)", -1, "{\"k\":\"😀\",\"version\":1,\"n\":2}"));
  }

  @Test
  void eachKeyOfSeveralBatchesIsWrittenOnce() throws SQLException {
    create("t", "k VARCHAR(9) PRIMARY KEY", "");
    List<InputRow> rows =
        IntStream.range(0, 1_000).mapToObj(i -> input("k" + i % 10, i, 1)).toList();
    TableWriter writer = writer("upsert", "t", new ReplaceRow(List.of("n"), "version"));

    long before = updates();
    write(writer, rows);

    assertThat(db.query("SELECT MIN(version), SUM(n) FROM t")).hasRows(row(990, 1_000));
    assertThat(updates() - before).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "TIMESTAMP, 1960-01-02 03:04:05, 2026-01-02 03:04:05",
    "VARBINARY(2), long, ok",
    "TIME, 10:99:00, 10:00:00"
  })
  void mergingHidesNoRowThatMySqlRejects(String type, String bad, String good) throws SQLException {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, version INT, n INT, state " + type + ")");

    long letters =
        write(
            writer("upsert", "t", new ReplaceRow(List.of("n"), null)),
            List.of(
                new InputRow(false, new Object[] {1, 1, 100, bad}, null),
                new InputRow(false, new Object[] {1, 1, 1, good}, null)));

    assertThat(letters).isOne();
    assertThat(db.query("SELECT n FROM t")).hasRows(row(1));
  }

  @Test
  void keysAreComparedAsTheirColumnStoresThem() throws SQLException {
    create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) UNIQUE", "");
    create("times", "id INT AUTO_INCREMENT PRIMARY KEY, k TIME UNIQUE", "CHECK (n > 0)");

    write(writer("upsert", "t", ReplaceRow.ALWAYS), List.of(input("007", 1, 1)));
    write(writer("upsert", "t", ReplaceRow.ALWAYS), List.of(input(7.0, 1, 2)));
    write(
        writer("upsert", "times", ReplaceRow.ALWAYS),
        IntStream.rangeClosed(1, 7)
            .mapToObj(n -> input(n % 2 == 0 ? "10:00:00" : "10:00", 1, n))
            .toList());

    assertThat(db.query("SELECT k, n FROM t")).hasRows(row("007", 1), row("7", 2));
    assertThat(db.query("SELECT n FROM times")).hasRows(row(7));
  }

  /** The table with a CHECK gets every row by itself, so MySQL decides what is right. */
  @Test
  void mergedRowsGiveWhatSingleRowsGive() throws SQLException {
    create("merged", "k VARCHAR(9) PRIMARY KEY", "");
    create("single", "k VARCHAR(9) PRIMARY KEY", "CHECK (TRUE = TRUE)");
    Random random = new Random(1);
    for (int round = 0; round < 40; round++) {
      ReplaceRow update =
          new ReplaceRow(
              round % 2 == 0 ? List.of("n") : List.of(), round % 4 < 2 ? "version" : null);
      List<InputRow> rows = new ArrayList<>();
      for (int i = 0; i < 30; i++) {
        Object[] values = {
          List.of("ann", "ANN", "bob").get(random.nextInt(3)),
          random.nextInt(9) == 0 ? null : (Object) (round + random.nextInt(4)),
          random.nextInt(9) == 0 ? null : (Object) random.nextInt(5),
          random.nextInt(60) == 0 ? "no member" : random.nextInt(5) == 0 ? "b" : "a"
        };
        rows.add(new InputRow(false, values, null));
      }
      long letters = write(writer("upsert", "merged", update), rows);

      assertThat(write(writer("upsert", "single", update), rows)).isEqualTo(letters);
      assertThat(db.table("merged")).hasRows(db.table("single").rows());
    }
  }

  private void create(String name, String key, String check) {
    db.execute(
        "CREATE TABLE %s (%s, %s %s)"
            .formatted(name, key, VALUES, check.isEmpty() ? "" : "," + check));
  }

  private TableWriter writer(String kind, String name, ReplaceRow update) throws SQLException {
    Table table = Table.require(connection, new TableName(db.name(), name));
    return kind.equals("changes")
        ? TableWriter.changing(table, ValueRule.JAVA, List.of("k"), update)
        : TableWriter.upserting(table, ValueRule.JAVA, update)
            .withDeadLetters(DeadLetters.beside(connection, table.name(), "test"));
  }

  /** Writes the rows as two batches of one transaction. Returns the number of dead letters. */
  private long write(TableWriter writer, List<InputRow> rows) throws SQLException {
    List<List<InputRow>> halves =
        List.of(rows.subList(0, rows.size() / 2), rows.subList(rows.size() / 2, rows.size()));
    Sql.execute(connection, "START TRANSACTION");
    TableWriter.Written written =
        writer.write(connection, 2, (i, now) -> new Batch(COLUMNS, halves.get(i)), Long.MAX_VALUE);
    Sql.execute(connection, "COMMIT");
    return written.deadLetters();
  }

  private long updates() throws SQLException {
    return Sql.query(connection, "SHOW SESSION STATUS LIKE 'Handler_update'", r -> r.getLong(2))
        .get(0);
  }

  private static InputRow input(Object key, int version, int n) {
    return new InputRow(false, new Object[] {key, version, n, Literals.DEFAULT}, null);
  }
}
