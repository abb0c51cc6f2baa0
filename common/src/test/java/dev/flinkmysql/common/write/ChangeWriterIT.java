package dev.flinkmysql.common.write;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.mysql.Column;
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
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@FlinkMySqlTest
class ChangeWriterIT {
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
    ChangeWriter writer = new ChangeWriter(table, table.columns(), List.of("k")).withExactKeys();

    assertThatThrownBy(() -> writer.apply(connection, List.of(upsert("Alice", 2L))))
        .hasMessageContaining("Duplicate entry 'Alice'");
    writer.apply(connection, List.of(upsert("Alice", 3L), delete("alice")));
    writer.apply(connection, List.of(delete("alice"), upsert("bob", 1L), upsert("bob", 2L)));

    assertThat(db.table("t")).hasRows(row("Alice", 3), row("bob", 2));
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
        List.of("v = t.v + " + BatchInsert.NEW + ".v"),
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
    List<Change> all = LongStream.range(0, 100_002).mapToObj(ChangeWriterIT::delete).toList();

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
      List<List<Change>> batches = new ArrayList<>();
      List<Row> expected = new ArrayList<>();
      for (int batch = random.nextInt(3); batch >= 0; batch--) {
        Collections.shuffle(values, random);
        List<Change> changes = new ArrayList<>();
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

  private void apply(List<String> updates, List<List<Change>> batches) throws SQLException {
    Table table = Table.require(connection, new TableName(db.name(), "t"));
    List<Column> columns = Stream.of("k", "v").map(n -> table.column(n).orElseThrow()).toList();
    Sql.execute(connection, "START TRANSACTION");
    new ChangeWriter(table, columns, List.of("k"), updates)
        .apply(connection, batches.size(), batches::get);
    Sql.execute(connection, "COMMIT");
  }

  private static Change upsert(Object key, Object value) {
    return new Change(false, new Object[] {key, value});
  }

  private static Change delete(Object key) {
    return new Change(true, new Object[] {key, null});
  }
}
