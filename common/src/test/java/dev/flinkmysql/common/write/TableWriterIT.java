package dev.flinkmysql.common.write;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TableWatch;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class TableWriterIT {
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
  void aTriggerOrAGeneratedColumnRejectsOnlyItsRow(Database db) throws SQLException {
    String columns = "ip TEXT, packed VARBINARY(16) AS (INET6_ATON(ip)) STORED";
    try (Writing writing = new Writing(db, columns)) {
      db.update(
          """
          CREATE TRIGGER guard BEFORE INSERT ON t FOR EACH ROW
          IF NEW.ip = '::2' THEN SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 30001; END IF
          """);
      writing.write(List.of("{\"ip\": \"::1\"}", "{\"ip\": \"::2\"}", "{\"ip\": \"x\"}"));
    }

    assertThat(db.query("SELECT ip FROM t")).hasRows(row("::1"));
    assertThat(db.count("dead_letters")).isEqualTo(2);
  }

  @Test
  void absentFieldsTakeTheirDefaults(Database db) throws SQLException {
    String columns = "id INT AUTO_INCREMENT PRIMARY KEY, a INT DEFAULT 7, b INT DEFAULT (a + 1)";
    try (Writing writing = new Writing(db, columns)) {
      writing.write(List.of("{}", "{\"id\": 0, \"a\": 1}", "{\"id\": null, \"b\": null}"));
    }

    assertThat(db.table("t")).hasRows(row(1, 7, 8), row(0, 1, 2), row(2, 7, null));
  }

  /** Strings made of the characters that mean something to MySQL or to the driver. */
  @Test
  void textStaysTextWhateverTheServersSqlMode(Database db) throws SQLException {
    db.setGlobal("sql_mode", "NO_BACKSLASH_ESCAPES,ANSI_QUOTES");
    int[] alphabet = "'\"\\`?%_;,(){}-#/* \0\n\r\t\032nN0é縗😀".codePoints().toArray();
    Random random = new Random(1);
    List<String> messages = new ArrayList<>();
    List<dev.flinkmysql.testkit.Row> expected = new ArrayList<>();
    for (int id = 0; id < 3_000; id++) {
      int[] picked = random.ints(id % 9, 0, alphabet.length).map(i -> alphabet[i]).toArray();
      String text = new String(picked, 0, picked.length);
      String json = new String(JsonStringEncoder.getInstance().quoteAsString(text));
      messages.add("{\"id\": %s, \"a\": \"%s\", \"b\": \"%<s\"}".formatted(id, json));
      expected.add(row(id, text, text.getBytes(UTF_8)));
    }
    try (Writing writing = new Writing(db, "id INT, a TEXT, b BLOB")) {
      writing.write(messages);
    }

    assertThat(db.table("t")).hasRows(expected);
  }

  /** In Shift JIS a yen sign would be sent as a backslash. */
  @Test
  void aCollationInTheUrlChangesNoText(Database db) throws SQLException {
    try (Writing writing = new Writing(db, "a TEXT", "?connectionCollation=sjis_japanese_ci")) {
      writing.write(List.of("{\"a\": \"¥'😀\"}"));
    }

    assertThat(db.table("t")).hasRows(row("¥'😀"));
  }

  @Test
  void aStatementLargerThanAPacketIsSplit(Database db) throws SQLException {
    db.setGlobal("max_allowed_packet", 16 << 20);
    try (Writing writing = new Writing(db, "b LONGBLOB")) {
      writing.write(Collections.nCopies(3, "{\"b\": \"" + "x".repeat(3_000_000) + "\"}"));
    }

    assertThat(db.query("SELECT SUM(LENGTH(b)) FROM t")).hasRows(row(9_000_000));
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
  void aNewRequiredColumnMakesNoDeadLetterAndIsNamedUntilItIsMended(Database db)
      throws SQLException {
    try (Writing writing = new Writing(db, "n INT")) {
      db.execute("ALTER TABLE t ADD added INT NOT NULL");
      assertThatThrownBy(() -> writing.write(List.of("{\"n\": 1}")))
          .isInstanceOfSatisfying(
              SQLException.class, e -> assertThat(SqlErrors.isTransient(e)).isTrue())
          .hasMessageContaining("column added");

      db.execute("ALTER TABLE t ALTER added SET DEFAULT 7");
      writing.write(List.of("{\"n\": 1}"));
    }

    assertThat(db.table("t")).hasRows(row(1, 7));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  void aNarrowedColumnRoundsNothing(Database db) throws SQLException {
    try (Writing writing = new Writing(db, "d DECIMAL(10,4), at DATETIME(3)")) {
      writing.write(List.of());
      db.execute("ALTER TABLE t MODIFY d DECIMAL(10,2), MODIFY at DATETIME");
      writing.write(
          List.of("{\"d\": 1.2345}", "{\"at\": \"2026-01-02 03:04:05.678\"}", "{\"d\": 1.25}"));
    }

    assertThat(db.query("SELECT d FROM t").column()).containsExactly("1.25");
    assertThat(db.query("SELECT kafka_offset FROM dead_letters")).hasRows(row(0), row(1));
  }

  @Test
  void noAlterGetsBetweenTheCheckAndTheCommit(Database db) throws SQLException {
    db.execute("CREATE TABLE t (n INT NOT NULL)");
    try (Connection writer = db.connect();
        Connection other = db.connect()) {
      Sql.execute(writer, "START TRANSACTION");
      new TableWatch(Table.require(writer, new TableName(db.name(), "t"))).current(writer);

      Sql.execute(other, "SET lock_wait_timeout = 1");
      assertThatThrownBy(() -> Sql.execute(other, "ALTER TABLE t ADD c INT"))
          .hasMessageContaining("Lock wait timeout");
    }
  }

  @Test
  void aBlobIsSentAtItsOwnSize(Database db) throws SQLException {
    db.execute("CREATE TABLE t (note TEXT, b MEDIUMBLOB)").grant("INSERT");
    db.setGlobal("max_allowed_packet", 1 << 20);
    byte[] blob = new byte[600_000];
    new Random(1).nextBytes(blob);

    try (Connection connection = MySql.of(db.url(), db.username(), db.password()).connect()) {
      Table table = Table.require(connection, new TableName(db.name(), "t"));
      new BatchInsert(table.name(), table.columns(), List.of())
          .write(connection, Collections.nCopies(3, new Object[] {"{? '\\", blob}));
    }

    assertThat(db.table("t")).hasRows(Collections.nCopies(3, row("{? '\\", blob)));
  }

  @Test
  void aHugeLetterIsCutWithANoteAndWrittenOnce(Database db) throws SQLException {
    db.grant("SELECT").setGlobal("max_allowed_packet", 16 << 20);
    try (Writing writing = new Writing(db, "n INT")) {
      List<String> messages = List.of("'".repeat(DeadLetter.MAX_BYTES + 1));
      writing.write(messages);
      writing.write(messages);
    }

    assertThat(db.query("SELECT LENGTH(message), reason LIKE '(only the first%' FROM dead_letters"))
        .hasRows(row(DeadLetter.MAX_BYTES, 1));
  }

  @Test
  void aTableOfFormatOneTakesLettersAndKeepsKeysOnceItMayBeAltered(Database db)
      throws SQLException {
    MySql mysql = MySql.of(db.grant("CREATE, INSERT").url(), db.username(), db.password());
    TableName target = new TableName(db.name(), "t");
    mysql.check(connection -> DeadLetters.beside(connection, target, "w"));
    db.execute("ALTER TABLE dead_letters DROP message_key");
    byte[] key = {1};

    for (int offset = 0; offset < 2; offset++) {
      DeadLetter letter = new DeadLetter(new Message("topic", 0, offset, key, null), "why");
      try (Connection connection = mysql.connect()) {
        DeadLetters.beside(connection, target, "w").write(connection, List.of(letter));
      }
      db.grant("ALTER");
    }

    assertThat(db.query("SELECT kafka_offset, message_key FROM dead_letters"))
        .hasRows(row(0, null), row(1, key));
  }

  @Test
  void anotherMessageAtTheSameOffsetIsKeptToo(Database db) throws SQLException {
    try (Writing writing = new Writing(db.grant("SELECT"), "n INT")) {
      for (String message : List.of("old topic", "new topic", "old topic", "new topic")) {
        writing.write(List.of(message));
      }
    }

    assertThat(db.query("SELECT CONVERT(message USING ascii) FROM dead_letters"))
        .hasRows(row("old topic"), row("new topic"));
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
