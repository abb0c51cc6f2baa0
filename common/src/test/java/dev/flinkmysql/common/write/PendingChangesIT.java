package dev.flinkmysql.common.write;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@FlinkMySqlTest
class PendingChangesIT {
  private static final List<String> COLUMNS = List.of("k", "v");

  private Database db;
  private Connection connection;

  @BeforeEach
  void connect(Database db) throws SQLException {
    this.db = db.grant("SELECT, INSERT, UPDATE, DELETE");
    connection = MySql.of(db.url(), db.username(), db.password()).connect();
  }

  @AfterEach
  void disconnect() throws SQLException {
    connection.close();
  }

  @Test
  void aKeyThatComesBackKeepsItsIdOtherColumnsAndChildren() throws SQLException {
    db.execute(
        """
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) UNIQUE, v INT, note TEXT);
        CREATE TABLE child (parent INT, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO t VALUES (1, 'alice', 1, 'kept'), (2, 'bob', 1, 'gone');
        INSERT INTO child VALUES (1), (2);
        """);

    apply(
        List.of(), List.of(List.of(delete("alice"), delete("BOB")), List.of(upsert("ALICE", 2L))));

    assertThat(db.table("t")).hasRows(row(1, "ALICE", 2, "kept"));
    assertThat(db.table("child")).hasRows(row(1));
  }

  @Test
  void exactKeysNeitherOverwriteNorDeleteAnotherSpelling() throws SQLException {
    db.execute("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v INT); INSERT t VALUES ('alice', 1)");
    Table table = Table.require(connection, new TableName(db.name(), "t"));
    TableWriter writer =
        TableWriter.changing(table, ValueRule.SQL, List.of("k"), ReplaceRow.ALWAYS);

    assertThatThrownBy(
            () -> writer.write(connection, new Batch(COLUMNS, List.of(upsert("Alice", 2L)))))
        .hasMessageContaining("Duplicate entry 'Alice'");
    writer.write(connection, new Batch(COLUMNS, List.of(upsert("Alice", 3L), delete("alice"))));
    writer.write(
        connection,
        new Batch(COLUMNS, List.of(delete("alice"), upsert("bob", 1L), upsert("bob", 2L))));

    assertThat(db.table("t")).hasRows(row("Alice", 3), row("bob", 2));
  }

  @ParameterizedTest
  @ValueSource(strings = {"CHAR(9)", "VARCHAR(3)"})
  void aDeleteKeepsTheLaterRowOfAKeyWhoseSpacesAreNotStored(String type) throws SQLException {
    db.execute("CREATE TABLE t (k " + type + " PRIMARY KEY, v INT); INSERT t VALUES ('abc', 1)");
    Table table = Table.require(connection, new TableName(db.name(), "t"));

    TableWriter.changing(table, ValueRule.SQL, List.of("k"), ReplaceRow.ALWAYS)
        .write(connection, new Batch(COLUMNS, List.of(delete("abc"), upsert("abc  ", 2L))));

    assertThat(db.table("t")).hasRows(row("abc", 2));
  }

  @ParameterizedTest
  @CsvSource({
    "DATE, 2026-01-02, 20260102",
    "DATETIME, 20260102030405, 2026-01-02 03:04:05",
    "DATE, 0000-00-00, 0000-00-00",
    "TIME, 10:00:00, 100000",
    "ENUM('é'), é, e"
  })
  void aDeleteKeepsTheLaterRowOfAKeyThatOnlyMySqlCanMatch(
      String type, String deleted, String written) throws SQLException {
    db.execute("CREATE TABLE t (k " + type + " PRIMARY KEY, v INT)");

    apply(List.of(), List.of(List.of(delete(deleted), upsert(written, 2L))));

    assertThat(db.query("SELECT v FROM t")).hasRows(row(2));
  }

  @Test
  void aDeleteThatMatchesNoRowDoesNotReplaceOneThatDoes() throws SQLException {
    db.execute("CREATE TABLE t (k DATE PRIMARY KEY, v INT); INSERT t VALUES ('2026-01-02', 1)");

    apply(List.of(), List.of(List.of(delete("2026-01-02"), delete("20260102030405"))));

    assertThat(db.count("t")).isZero();
  }

  @Test
  void anInstantInTheKeyIsFound() throws SQLException {
    db.execute("CREATE TABLE t (k TIMESTAMP PRIMARY KEY, v INT)");
    String first = "2026-01-01 00:00:00+00:00";
    String second = "2026-01-02 00:00:00+00:00";

    apply(List.of(), List.of(List.of(upsert(first, 1L), upsert(second, 2L))));
    apply(List.of(), List.of(List.of(delete(first), delete(second))));

    assertThat(db.count("t")).isZero();
  }

  @Test
  void aCounterStartsAnewAfterADelete() throws SQLException {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 10)");

    apply(
        List.of("v"),
        List.of(
            List.of(upsert(1L, 5L), delete(1L), upsert(2L, 1L)),
            List.of(upsert(1L, 1L), upsert(1L, 2L), upsert(2L, 1L))));

    assertThat(db.table("t")).hasRows(row(1, 3), row(2, 12));
  }

  @Test
  void aTakenUniqueValueIsRejectedAndOverwritesNoRow() {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v CHAR(1) UNIQUE); INSERT t VALUES (2, 'x')");

    assertThatThrownBy(() -> apply(List.of(), List.of(List.of(upsert(1L, "x")))))
        .hasMessageContaining("Duplicate entry 'x'");

    assertThat(db.table("t")).hasRows(row(2, "x"));
  }

  @Test
  void moreDeletesThanAreKeptInMemoryStillSpareTheKeysThatComeBack() throws SQLException {
    db.execute(
        "CREATE TABLE t (k INT PRIMARY KEY, v INT, note TEXT)",
        "INSERT INTO t VALUES (1, 1, 'kept'), (2, 2, 'gone')");
    List<InputRow> all = LongStream.range(0, 100_002).mapToObj(PendingChangesIT::delete).toList();

    apply(List.of(), List.of(all, List.of(upsert(1L, 7L))));

    assertThat(db.table("t")).hasRows(row(1, 7, "kept"));
  }

  /** Each transaction hands the unique values out anew, in any order, through swaps and cycles. */
  @ParameterizedTest
  @ValueSource(strings = {"INT", "VARCHAR(8)", "DECIMAL(4,1)"})
  void uniqueValuesPassBetweenRowsInAnyOrder(String type) throws SQLException {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v " + type + " NOT NULL UNIQUE)");
    Random random = new Random(1);
    List<Long> values = new ArrayList<>(LongStream.range(0, 10).boxed().toList());
    for (int transaction = 0; transaction < 25; transaction++) {
      List<List<InputRow>> batches = new ArrayList<>();
      List<Row> expected = new ArrayList<>();
      for (int batch = random.nextInt(3); batch >= 0; batch--) {
        Collections.shuffle(values, random);
        List<InputRow> changes = new ArrayList<>();
        expected.clear();
        for (int k = 0; k < 8; k++) {
          if (random.nextInt(4) == 0) {
            changes.add(delete((long) k));
          } else {
            changes.add(upsert((long) k, values.get(k).toString()));
            expected.add(row(k, values.get(k)));
          }
        }
        Collections.shuffle(changes, random);
        batches.add(changes);
      }
      apply(List.of(), batches);
      assertThat(db.query("SELECT k, CAST(v AS SIGNED) FROM t")).hasRows(expected);
    }
  }

  @Test
  void aTransactionEndsBetweenBatchesUnlessAChangeWaitsForALaterOne() throws SQLException {
    db.execute(
        "CREATE TABLE t (k INT PRIMARY KEY, v INT UNIQUE, note TEXT)",
        "INSERT INTO t VALUES (1, 1, 'kept'), (2, 2, 'kept'), (3, 3, 'kept'), (4, 4, 'gone')");

    List<Integer> transactions =
        apply(
            List.of(),
            List.of(
                List.of(delete(3L), delete(4L), upsert(5L, 4L)),
                List.of(upsert(1L, 2L)),
                List.of(upsert(2L, 7L)),
                List.of(upsert(1L, 7L), upsert(2L, 2L)),
                List.of(upsert(3L, 8L))));

    assertThat(transactions).containsExactly(1, 2, 1, 1);
    assertThat(db.table("t"))
        .hasRows(row(1, 7, "kept"), row(2, 2, "kept"), row(3, 8, "kept"), row(5, 4, null));
  }

  @Test
  void aChildMovesBeforeItsParentIsDeletedAndAChainArrivesInAnyOrder() throws SQLException {
    db.execute(
        """
        CREATE TABLE t (k INT PRIMARY KEY, v INT, note TEXT,
          FOREIGN KEY (v) REFERENCES t (k) ON DELETE CASCADE)""",
        "INSERT INTO t VALUES (1, NULL, 'gone'), (2, 1, 'kept')");
    List<InputRow> chain =
        LongStream.range(10, 20).mapToObj(k -> upsert(k, k == 19 ? 2L : k + 1)).toList();

    List<InputRow> deletes =
        LongStream.rangeClosed(-100_000, 1).mapToObj(PendingChangesIT::delete).toList();

    apply(List.of(), List.of(deletes, List.of(upsert(2L, null)), chain));

    assertThat(db.query("SELECT COUNT(*), MAX(note) FROM t")).hasRows(row(11, "kept"));
  }

  /** Every transaction ends as early as it may. Returns the number of batches in each. */
  private List<Integer> apply(List<String> counters, List<List<InputRow>> batches)
      throws SQLException {
    Table table = Table.require(connection, new TableName(db.name(), "t"));
    TableWriter writer =
        TableWriter.changing(table, ValueRule.JAVA, List.of("k"), new ReplaceRow(counters, null));
    List<Integer> transactions = new ArrayList<>();
    for (int done = 0; done < batches.size(); done += transactions.get(transactions.size() - 1)) {
      List<List<InputRow>> left = batches.subList(done, batches.size());
      Sql.execute(connection, "START TRANSACTION");
      transactions.add(
          writer
              .write(connection, left.size(), (i, now) -> new Batch(COLUMNS, left.get(i)), 0)
              .batches());
      Sql.execute(connection, "COMMIT");
    }
    return transactions;
  }

  private static InputRow upsert(Object key, Object value) {
    return new InputRow(false, new Object[] {key, value}, null);
  }

  private static InputRow delete(Object key) {
    return new InputRow(true, new Object[] {key, null}, null);
  }
}
