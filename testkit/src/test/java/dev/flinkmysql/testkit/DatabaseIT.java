package dev.flinkmysql.testkit;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@FlinkMySqlTest
@Tag(Tags.SMOKE)
class DatabaseIT {
  @BeforeEach
  void createTable(Database db) {
    db.execute(
        "CREATE TABLE t (id INT, name VARCHAR(20)); INSERT INTO t VALUES (1, '李😀'), (2, NULL)");
  }

  private static Connection connectAsJob(Database db) throws SQLException {
    return DriverManager.getConnection(db.url(), db.username(), db.password());
  }

  @Test
  void eachParameterIsADatabaseOfItsOwn(Database db, Database other) {
    assertThat(db.table("t")).hasRows(row(2, null), row(1, "李😀"));
    assertThat(other.query("SHOW TABLES")).hasRows();
    assertThat(db.query("SELECT @@log_bin, @@collation_database"))
        .hasRows(row(1, "utf8mb4_0900_ai_ci"));
  }

  @Test
  void valuesAreTheServersOwnText(Database db) {
    db.execute(
        "SET sql_mode = ''",
        "CREATE TABLE v (a TINYINT(1), b YEAR, c DATE, d TIME(3), e BLOB, f BIT(9), g JSON, h DOUBLE)",
        "INSERT INTO v VALUES (4, 0, '0000-00-00', '-800:00:00.5', 0xCAFE, 257, '[\"é\"]', 1e30)");

    assertThat(db.table("v"))
        .hasRows(
            row(4, "0000", "0000-00-00", "-800:00:00.500", "0xCAFE", "0x0101", "[\"é\"]", "1e30"));
  }

  @Test
  void textIsReadInAnyCharacterSet(Database db) {
    db.execute(
        "CREATE TABLE v (a TEXT CHARSET latin1, b TEXT CHARSET gbk, c TEXT CHARSET utf16)",
        "INSERT INTO v VALUES ('é', '李', '😀')");

    assertThat(db.table("v")).hasRows(row("é", "李", "😀"));
  }

  @Test
  void aFailureShowsWhatDiffers(Database db) {
    db.update("INSERT INTO t VALUES (?, ?)", 1, "李😀");

    assertThatThrownBy(() -> assertThat(db.table("t")).hasRows(row(1, "李😀"), row(2, "NULL")))
        .hasMessageContainingAll(
            "1 missing\n    ('2', 'NULL')",
            "1 extra\n    ('2', NULL)",
            "1 duplicated\n    ('1', '李😀')");
  }

  @Test
  void theJobsUserHasOnlyWhatWasGranted(Database db) throws SQLException {
    db.grant("SELECT");
    try (Connection job = connectAsJob(db)) {
      SqlScript.execute(job, "SELECT * FROM t");
      assertThatThrownBy(() -> SqlScript.execute(job, "DELETE FROM t"))
          .hasMessageContaining("denied");

      assertThat(db.jobConnections()).isOne();
      assertThat(db.killJobConnections()).isOne();
      assertThat(job.isValid(5)).isFalse();
    }
  }

  @Test
  void loadsACompressedDumpWithDelimitersAndCrlf(Database db, @TempDir Path folder)
      throws IOException {
    Path dump = folder.resolve("dump.sql.gz");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(dump))) {
      String script =
          """
          \uFEFF-- A trigger.
          DELIMITER ;;
          CREATE TRIGGER up BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.id = NEW.id + 1; END;;
          DELIMITER ;
          INSERT INTO t VALUES (8, 'a;b');
          -- The end.
          """;
      out.write(script.replace("\n", "\r\n").getBytes(UTF_8));
    }

    assertThat(db.load(dump).query("SELECT id FROM t WHERE name = ?", "a;b").number()).isEqualTo(9);
    assertThatThrownBy(() -> db.execute("DO 1; DO nonsense")).hasMessageContaining("nonsense");
  }

  @Test
  void aPrivateServerSurvivesACrashAndWhatAFailedTestLeaves(Database shared) throws SQLException {
    try (MySqlServer server = MySqlServer.start("--default-time-zone=+08:00")) {
      try (Database db = server.createDatabase()) {
        assertThat(db.query("SELECT @@GLOBAL.time_zone").text()).isEqualTo("+08:00");
        assertThat(db.query("SELECT @@server_uuid").text())
            .isNotEqualTo(shared.query("SELECT @@server_uuid").text());
        db.execute("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
        db.execute(
            "XA START 'a', 'b'; INSERT INTO t VALUES (2); XA END 'a', 'b'; XA PREPARE 'a', 'b'");

        server.crash();
        assertThatThrownBy(db::connect).isInstanceOf(SQLException.class);
        server.restart();

        assertThat(db.table("t")).hasRows(row(1));
        assertThat(server.preparedBranches()).containsExactly("X'61',X'62',1");
        db.execute("XA START 'empty'; XA END 'empty'; XA PREPARE 'empty'");
        db.setGlobal("wait_timeout", 2);
        SqlScript.execute(db.connect(), "BEGIN; SELECT * FROM t");
      }
      assertThat(server.preparedBranches()).isEmpty();
      assertThat(server.query("SHOW DATABASES LIKE 'test%'")).hasRows();
      assertThat(server.query("SELECT @@GLOBAL.wait_timeout").number()).isEqualTo(28_800);
    }
  }
}
