package dev.flinkmysql.common.rows;

import static dev.flinkmysql.testkit.Row.row;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class BatchInsertIT {
  @Test
  void onlyTheRejectedRowsOfABatchAreLeftOut(Database db) throws SQLException {
    try (Writing writing =
        new Writing(db, "n INT PRIMARY KEY CHECK (n % 999 <> 0), first BOOLEAN")) {
      List<String> messages = new ArrayList<>();
      IntStream.range(0, 2_500).forEach(n -> messages.add("{\"n\": " + n + ", \"first\": true}"));
      messages.add("{\"n\": 2499, \"first\": false}");

      writing.write(messages);
    }

    assertThat(db.query("SELECT COUNT(*), SUM(first) FROM t")).hasRows(row(2_497, 2_497));
    assertThat(db.query("SELECT kafka_offset FROM dead_letters"))
        .hasRows(row(0), row(999), row(1_998), row(2_500));
  }

  @Test
  void absentFieldsTakeTheirDefaults(Database db) throws SQLException {
    String columns = "id INT AUTO_INCREMENT PRIMARY KEY, a INT DEFAULT 7, b INT DEFAULT (a + 1)";
    try (Writing writing = new Writing(db, columns)) {
      writing.write(List.of("{}", "{\"id\": 0, \"a\": 1}", "{\"id\": null, \"b\": null}"));
    }

    assertThat(db.table("t")).hasRows(row(1, 7, 8), row(0, 1, 2), row(2, 7, null));
  }

  @Test
  void aWideTableStaysWithinTheLimitOfParameters(Database db) throws SQLException {
    String message =
        IntStream.range(0, 100).mapToObj(i -> "\"c" + i + "\": 1").collect(joining(",", "{", "}"));
    String columns = IntStream.range(0, 100).mapToObj(i -> "c" + i + " INT").collect(joining(","));
    try (Writing writing = new Writing(db, columns)) {
      writing.write(Collections.nCopies(1_000, message));
    }

    assertThat(db.query("SELECT SUM(c99) FROM t")).hasRows(row(1_000));
  }

  @Test
  void aFaultOfTheTableMakesNoDeadLetter(Database db) throws SQLException {
    try (Writing writing = new Writing(db, "n INT")) {
      db.execute("DROP TABLE t");

      assertThatThrownBy(() -> writing.write(List.of("{\"n\": 1}")))
          .isInstanceOf(SQLException.class);
    }

    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  void aHugeLetterIsCutWithANoteAndWrittenOnce(Database db) throws SQLException {
    db.setGlobal("max_allowed_packet", 16 << 20);
    try (Writing writing = new Writing(db, "n INT")) {
      List<String> messages = List.of("'".repeat(DeadLetter.MAX_BYTES + 1));
      writing.write(messages);
      writing.write(messages);
    }

    assertThat(db.query("SELECT LENGTH(message), reason LIKE '(only the first%' FROM dead_letters"))
        .hasRows(row(DeadLetter.MAX_BYTES, 1));
  }

  @Test
  void anotherTableOfThatNameIsRefused(Database db) throws SQLException {
    db.grant("INSERT").execute("CREATE TABLE dead_letters (id INT)");

    try (Connection connection = db.connect()) {
      assertThatThrownBy(() -> DeadLetters.beside(connection, new TableName(db.name(), "t"), "w"))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("is not this job's table");
    }
  }
}
