package dev.flinkmysql.sql.tables;

import static dev.flinkmysql.testkit.Row.row;
import static org.apache.flink.types.RowKind.DELETE;
import static org.apache.flink.types.RowKind.INSERT;
import static org.apache.flink.types.RowKind.UPDATE_AFTER;
import static org.apache.flink.types.RowKind.UPDATE_BEFORE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.sql.Connection;
import java.sql.Statement;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The direct writer without Flink, so that a batch ends exactly where it hurts. */
@FlinkMySqlTest
class DirectWritersIT {
  private Database db;
  private DirectWriter writer;

  @BeforeEach
  void grant(Database database) {
    db = database.grant("SELECT, INSERT, UPDATE, DELETE");
  }

  @AfterEach
  void close() throws Exception {
    writer.close();
  }

  @Test
  void aBatchThatEndsInTheMiddleOfAnUpdateDeletesNothing() throws Exception {
    changelog(
        """
        CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v VARCHAR(9), note VARCHAR(9));
        CREATE TABLE child (k VARCHAR(9), FOREIGN KEY (k) REFERENCES t (k) ON DELETE CASCADE);
        INSERT INTO t VALUES ('a', 'old', 'kept'), ('b', 'old', 'gone');
        INSERT INTO child VALUES ('a'), ('b')""");

    write(UPDATE_BEFORE, "a", "old");
    write(DELETE, "b", "old");
    write(INSERT, "c", "new");
    writer.sendWithoutCheckpoint();
    assertThat(db.count("t")).isEqualTo(3);
    write(UPDATE_AFTER, "a", "new");
    writer.flush(false);

    assertThat(db.table("t")).hasRows(row("a", "new", "kept"), row("c", "new", null));
    assertThat(db.table("child")).hasRows(row("a"));
  }

  @Test
  void aRowWaitsForTheChangeThatFreesItsUniqueValueButOnlyUntilTheCheckpoint() throws Exception {
    changelog(
        "CREATE TABLE t (k INT PRIMARY KEY, v CHAR(9) UNIQUE); INSERT INTO t VALUES (1, 'x'), (2, 'y')");

    write(UPDATE_AFTER, "1", "y");
    writer.sendWithoutCheckpoint();
    write(UPDATE_AFTER, "2", "x");
    writer.flush(false);
    assertThat(db.table("t")).hasRows(row(1, "y"), row(2, "x"));

    write(INSERT, "3", "x");
    writer.sendWithoutCheckpoint();
    assertThatThrownBy(() -> writer.flush(false))
        .isInstanceOf(Fatal.class)
        .hasMessageContainingAll(db.name() + ".t", "Duplicate entry 'x'");
    assertThat(db.table("t")).hasRows(row(1, "y"), row(2, "x"));
  }

  @Test
  void deletesDoNotPileUpBetweenCheckpoints() throws Exception {
    changelog(
        "CREATE TABLE t (k INT PRIMARY KEY, v CHAR(9)); INSERT INTO t VALUES (0, 'x'), (400000, 'x')");

    for (int k = 0; k <= 400_000; k++) {
      write(DELETE, String.valueOf(k), "x");
    }

    assertThat(db.table("t")).hasRows(row(400_000, "x"));
  }

  @Test
  void aChangelogWritesEachKeyOnceInAFlush() throws Exception {
    changelog(
        """
        CREATE TABLE t (k INT PRIMARY KEY, v INT); CREATE TABLE writes (k INT);
        CREATE TRIGGER note BEFORE INSERT ON t FOR EACH ROW INSERT INTO writes VALUES (NEW.k)""");

    for (int i = 0; i < 18_000; i++) {
      write(UPDATE_AFTER, String.valueOf(i % 6_000), String.valueOf(i / 6_000));
    }
    writer.flush(false);

    assertThat(db.query("SELECT v, COUNT(*) FROM t GROUP BY v")).hasRows(row(2, 6_000));
    assertThat(db.count("writes")).isEqualTo(6_000);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          DECIMAL(3, 1)      | 1.01  | 1.02     | 1.0
          CHAR(3)            | a     | "a "     | a
          VARCHAR(3)         | abc   | "abc "   | abc
          ENUM('a', 'b')     | a     | A        | a
          SET('a', 'b', 'c') | a,c   | C,a      | a,c
          TIME               | 10:00 | 10:00:00 | 10:00:00
          """)
  void aDeleteThatWaitsKeepsTheLaterRowOfAKeyThatIsStoredAsTheSame(
      String type, String deleted, String written, String stored) throws Exception {
    changelog("CREATE TABLE t (k " + type + " PRIMARY KEY, v CHAR(9))");

    write(UPDATE_BEFORE, deleted, "old");
    write(UPDATE_AFTER, written, "new");
    writer.sendWithoutCheckpoint();
    writer.flush(false);

    assertThat(db.table("t")).hasRows(row(stored, "new"));
  }

  @Test
  void aValueIsFittedToItsColumnAsThatIsNow() throws Exception {
    changelog("CREATE TABLE t (k INT PRIMARY KEY, v DECIMAL(9, 4))");
    write(INSERT, "1", "1.2355");

    db.execute("ALTER TABLE t MODIFY v DECIMAL(9, 2)");
    writer.flush(false);

    assertThat(db.table("t")).hasRows(row(1, "1.24"));
  }

  @Test
  void aTransactionThatIsTooLargeStopsTheJobAndNamesTheVariable() throws Exception {
    db.execute("CREATE TABLE t (k INT, v TEXT)").setGlobal("max_binlog_cache_size", 1 << 20);
    Configuration flink = new Configuration().set(JdbcInsertSink.ONE_TRANSACTION, true);
    SinkWriterMetricGroup metrics = UnregisteredMetricsGroup.createSinkWriterMetricGroup();
    writer =
        new DirectWriter(
            DirectSink.of(target(List.of()), false, false, new Configuration(), flink), metrics);
    for (int k = 0; k < 30; k++) {
      write(INSERT, String.valueOf(k), "x".repeat(50_000));
    }

    assertThatThrownBy(() -> writer.flush(true))
        .isInstanceOf(Fatal.class)
        .hasMessageContaining("Raise max_binlog_cache_size");
    assertThat(db.count("t")).isZero();
  }

  @Test
  void theLastRowOfAKeyWinsAcrossConnectionsAndBatches() throws Exception {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v INT)");
    writer = parallel(List.of(0));

    for (int v = 0; v < 30; v++) {
      for (int k = 0; k < 7; k++) {
        write(INSERT, String.valueOf(k * 5000), String.valueOf(v));
      }
    }
    writer.flush(true);

    assertThat(db.query("SELECT v, COUNT(*) FROM t GROUP BY v")).hasRows(row(29, 7));
    assertThat(db.jobConnections()).isGreaterThan(1);
  }

  @Test
  void withoutAKeyABatchIsSentAgainOnlyIfItsCommitHadNotBegun() throws Exception {
    db.execute(
        "CREATE TABLE t (k INT, v INT)",
        "CREATE TRIGGER pause BEFORE INSERT ON t FOR EACH ROW SET @x = GET_LOCK(DATABASE(), 60) + RELEASE_LOCK(DATABASE())");
    writer = parallel(List.of());
    try (Connection root = db.connect();
        Statement other = root.createStatement()) {
      other.execute("DO GET_LOCK(DATABASE(), 0)");
      write(INSERT, "1", "1");
      writer.sendWithoutCheckpoint();
      awaitState("User lock");
      db.killJobConnections();
      other.execute("DO RELEASE_LOCK(DATABASE())");
      writer.flush(false);
      assertThat(db.table("t")).hasRows(row(1, 1));
    }

    // With this delay, a commit is under way for a second before it answers.
    db.setGlobal("binlog_group_commit_sync_delay", 1_000_000);
    write(INSERT, "2", "2");
    writer.sendWithoutCheckpoint();
    awaitState("waiting for handler commit");
    db.killJobConnections();
    assertThatThrownBy(() -> writer.flush(false)).hasMessageContaining("may or may not be stored");
    assertThat(db.table("t")).eventuallyHasRows(row(1, 1), row(2, 2));
  }

  /** Flink fails a task for its timer's exception from another thread, so more rows can come. */
  @Test
  void afterAFailedBatchTheOneTransactionIsNeverCommitted() throws Exception {
    db.execute("CREATE TABLE t (k INT, v INT CHECK (v > 0))");
    Configuration flink = new Configuration().set(JdbcInsertSink.ONE_TRANSACTION, true);
    writer =
        new DirectWriter(
            DirectSink.of(target(List.of()), false, false, new Configuration(), flink),
            UnregisteredMetricsGroup.createSinkWriterMetricGroup());
    write(INSERT, "1", "1");
    writer.flush(false);
    write(INSERT, "2", "0");
    Await.until("the timer to fail", () -> catchThrowable(writer::sendWithoutCheckpoint) != null);

    write(INSERT, "3", "3");
    assertThatThrownBy(() -> writer.flush(true)).isInstanceOf(Fatal.class);

    assertThat(db.count("t")).isZero();
  }

  private void awaitState(String state) {
    Await.until(state, () -> db.hasSessionIn(state));
  }

  private void changelog(String tables) {
    db.execute(tables);
    writer =
        new DirectWriter(
            DirectSink.of(
                target(List.of(0)), false, true, new Configuration(), new Configuration()),
            UnregisteredMetricsGroup.createSinkWriterMetricGroup());
  }

  private DirectWriter parallel(List<Integer> key) {
    Configuration small = new Configuration();
    small.setString("sink.buffer-flush.max-rows", "10");
    return new DirectWriter(
        DirectSink.of(target(key), false, false, small, new Configuration()),
        UnregisteredMetricsGroup.createSinkWriterMetricGroup());
  }

  private InsertTarget target(List<Integer> key) {
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    Table table = mysql.check(c -> Table.require(c, new TableName(db.name(), "t")));
    RowType row =
        RowType.of(
            new LogicalType[] {VarCharType.STRING_TYPE, VarCharType.STRING_TYPE},
            new String[] {"k", "v"});
    return new InsertTarget(
        mysql, table, TableMapping.of(table, row, ZoneOffset.UTC), List.of(0, 1), key);
  }

  private void write(RowKind kind, String k, String v) throws Exception {
    writer.write(
        GenericRowData.ofKind(kind, StringData.fromString(k), StringData.fromString(v)), null);
  }
}
