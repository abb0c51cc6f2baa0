package dev.flinkmysql.common.values;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.common.write.Writing;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Collections;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Times on a server that is not in UTC. The test's own sessions are. */
@FlinkMySqlTest
class ClocksIT {
  private static final ZoneId SHANGHAI = ZoneId.of("Asia/Shanghai");

  @Test
  void defaultsUpdatesAndTriggersSeeTheServersClock(Database db) throws SQLException {
    db.setGlobal("time_zone", "+08:00")
        .grant("ALL")
        .execute(
            """
        CREATE TABLE t (k INT PRIMARY KEY, v INT, made DATETIME DEFAULT CURRENT_TIMESTAMP,
          changed DATETIME ON UPDATE CURRENT_TIMESTAMP, seen DATETIME);
        CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.seen = NOW();
        """);
    try (Connection connection = connect(db)) {
      Table table = table(connection, db);
      TableWriter writer =
          TableWriter.changing(table, ValueRule.CONVERTED, List.of("k"), ReplaceRow.ALWAYS);
      writer.write(connection, batch(new InputRow(false, new Object[] {1L, 1L}, null)));
      writer.write(connection, batch(new InputRow(false, new Object[] {1L, 2L}, null)));
    }

    for (String column : List.of("made", "changed", "seen")) {
      String ahead = "SELECT ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), %s) / 60) FROM t";
      assertThat(db.query(ahead.formatted(column))).as(column).hasRows(row(8));
    }
  }

  @Test
  void aMessagesTimeWithNoOffsetReadsBackAsWritten(Database db) throws SQLException {
    db.setGlobal("time_zone", "+08:00");
    try (Writing writing = new Writing(db, "id INT, at TIMESTAMP, wall DATETIME")) {
      assertThat(
              writing.write(
                  List.of(
                      "{\"id\": 1, \"at\": \"2026-01-02 14:20:00\", \"wall\": \"2026-01-02 14:20:00\"}",
                      "{\"id\": 2, \"at\": \"2026-01-02T06:20:00Z\", \"wall\": \"2026-01-02T14:20:00+08:00\"}")))
          .isEmpty();
    }

    assertThat(db.query("SELECT id, CONVERT_TZ(at, '+00:00', '+08:00'), wall FROM t"))
        .hasRows(
            row(1, "2026-01-02 14:20:00", "2026-01-02 14:20:00"),
            row(2, "2026-01-02 14:20:00", "2026-01-02 06:20:00"));
  }

  @Test
  void theRepeatedHourKeepsBothInstantsAndTheSkippedOneIsRejected(Database db) throws SQLException {
    db.useDaylightSaving();
    try (Writing writing = new Writing(db, "at TIMESTAMP")) {
      assertThat(
              writing.write(
                  List.of(
                      "{\"at\": \"2024-11-03T01:30:00-04:00\"}",
                      "{\"at\": \"2024-11-03T01:30:00-05:00\"}",
                      "{\"at\": \"2024-03-10 02:30:00\"}")))
          .extracting(letter -> letter.message().offset())
          .containsExactly(2L);
    }

    assertThat(db.table("t")).hasRows(row("2024-11-03 05:30:00"), row("2024-11-03 06:30:00"));
  }

  @Test
  void theTwoInstantsOfTheRepeatedHourAreTwoKeys(Database db) throws SQLException {
    db.useDaylightSaving().grant("ALL").execute("CREATE TABLE t (k TIMESTAMP PRIMARY KEY, v INT)");
    String first = "2024-11-03 05:30:00+00:00";
    String second = "2024-11-03 06:30:00+00:00";
    try (Connection connection = connect(db)) {
      Table table = table(connection, db);
      TableWriter writer =
          TableWriter.changing(table, ValueRule.CONVERTED, List.of("k"), ReplaceRow.ALWAYS);
      for (String deleted : List.of(first, second)) {
        for (long v = 1; v <= 2; v++) {
          writer.write(
              connection,
              batch(
                  new InputRow(false, new Object[] {first, v}, null),
                  new InputRow(false, new Object[] {second, v}, null)));
        }
        writer.write(connection, batch(new InputRow(true, new Object[] {deleted, null}, null)));

        String kept = deleted.equals(first) ? second : first;
        assertThat(db.table("t")).hasRows(row(kept.replace(Times.UTC, ""), 2));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"+08:00", "+00:00"})
  void aTimestampDeclaredAsTutorialsDoIsInFlinksLocalZone(String serverZone, Database db)
      throws Exception {
    db.setGlobal("time_zone", serverZone).grant("ALL").execute("CREATE TABLE t (at TIMESTAMP(3))");
    RowData two =
        GenericRowData.of(TimestampData.fromLocalDateTime(LocalDateTime.of(2026, 1, 2, 2, 0)));
    RowType type =
        (RowType) DataTypes.ROW(DataTypes.FIELD("at", DataTypes.TIMESTAMP(3))).getLogicalType();
    try (Connection connection = connect(db)) {
      Table table = table(connection, db);
      TableMapping mapping = TableMapping.of(table, type, SHANGHAI);
      new BatchInsert(table.name(), table.columns(), List.of())
          .write(
              connection,
              Collections.singletonList(new Object[] {mapping.columns().get(0).write(two, 0)}));

      assertThat(db.table("t")).hasRows(row("2026-01-01 18:00:00.000"));
      assertThat(Sql.query(connection, mapping.query(List.of()), mapping::read))
          .containsExactly(two);
    }
  }

  private static Connection connect(Database db) throws SQLException {
    return MySql.of(db.url(), db.username(), db.password()).connect();
  }

  private static Table table(Connection connection, Database db) throws SQLException {
    return Table.require(connection, new TableName(db.name(), "t"));
  }

  private static Batch batch(InputRow... rows) {
    return new Batch(List.of("k", "v"), List.of(rows));
  }
}
