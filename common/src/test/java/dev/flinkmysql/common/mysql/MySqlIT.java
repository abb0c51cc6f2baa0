package dev.flinkmysql.common.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.assertj.core.api.ThrowableAssertAlternative;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class MySqlIT {
  private Database db;

  @BeforeEach
  void createTable(Database db) {
    this.db = db.execute("CREATE TABLE t (word VARCHAR(2), at TIMESTAMP)").grant("SELECT", "t");
  }

  @Test
  void aRefusedCommitIsAnOutageIfTheServerNoLongerAcceptsWrites(Database db) {
    MySql mysql = MySql.of(db.grant("SELECT").url(), db.username(), db.password());
    SQLException refused = new SQLException("Error on observer", "HY000", 3100);
    assertThat(SqlErrors.failure(refused, mysql)).isInstanceOf(Fatal.class);

    db.setGlobal("read_only", "ON");

    assertThat(Outage.caused(SqlErrors.failure(refused, mysql))).isTrue();
  }

  @Test
  void neitherThePastedUrlNorTheServersSettingsChangeAValue() throws SQLException {
    db.grant("INSERT").setGlobal("time_zone", "+08:00").setGlobal("sql_mode", "");
    String pasted = "?serverTimezone=Asia/Shanghai&useSSL=true&characterEncoding=latin1";

    try (Connection connection = mysql(pasted).connect()) {
      Sql.execute(connection, "INSERT INTO t VALUES (?, '2026-01-02 03:04:05')", "😀");
      assertThatExceptionOfType(SQLException.class)
          .isThrownBy(() -> Sql.execute(connection, "INSERT INTO t (word) VALUES ('too long')"));
    }
    // The test's own session is in UTC.
    assertThat(db.query("SELECT CONCAT(word, at) FROM t").text())
        .isEqualTo("😀2026-01-01 19:04:05");
  }

  @Test
  void aDefaultSeesTheClockOfTheServersOtherClients() {
    db.execute("CREATE TABLE stamped (at DATETIME DEFAULT CURRENT_TIMESTAMP)");
    db.grant("INSERT").setGlobal("time_zone", "+08:00");

    mysql("").check(connection -> Sql.execute(connection, "INSERT INTO stamped () VALUES ()"));

    String hoursAhead = "ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), at) / 60)";
    assertThat(db.query("SELECT " + hoursAhead + " FROM stamped").number()).isEqualTo(8);
  }

  @Test
  void aLoginThatNeedsTheServersKeySaysWhatToAdd() {
    db.execute("FLUSH PRIVILEGES");

    assertRefused(mysql("?sslMode=DISABLED&allowPublicKeyRetrieval=false"))
        .withMessageContaining("Add sslMode=REQUIRED");
  }

  @Test
  void aReadOnlyServerAndATableRenamedAwayAreOutages() throws SQLException {
    db.grant("INSERT").setGlobal("read_only", "ON");
    Counter retries = new SimpleCounter();
    try (Session session = new Session(mysql(""), retries)) {
      session.call(
          connection -> {
            if (retries.getCount() == 1) {
              db.setGlobal("read_only", "OFF").execute("RENAME TABLE t TO away");
            } else if (retries.getCount() == 2) {
              db.execute("RENAME TABLE away TO t");
            }
            return Sql.execute(connection, "INSERT INTO t (word) VALUES ('a')");
          });
    }

    assertThat(retries.getCount()).isEqualTo(2);
    assertThat(db.count("t")).isOne();
  }

  @Test
  void aWrongPasswordOrDatabaseIsRefusedInPlainWords() {
    assertRefused(MySql.of(db.url(), db.username(), "hunter2"))
        .withMessageContaining("Check the username and password")
        .withMessageNotContaining("hunter2");
    assertRefused(mysql("x")).withMessageContaining("Check the database in the URL");
  }

  @Test
  void aPortThatIsSilentOrClosedIsRefused() throws IOException {
    MySql mysql;
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      mysql = MySql.of("jdbc:mysql://127.0.0.1:" + silent.getLocalPort() + "/shop", "app", "");
      assertRefused(mysql).withMessageContaining("timed out");
    }
    assertRefused(mysql).withMessageContaining("Connection refused");
  }

  @Test
  void aLoginThatIsAnsweredWithOtherBytesIsAnOutageAndNoFaultOfARow() throws IOException {
    try (ServerSocket garbled = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      MySql mysql = MySql.of("jdbc:mysql://127.0.0.1:" + garbled.getLocalPort() + "/db", "app", "");
      var login = CompletableFuture.supplyAsync(() -> catchThrowable(mysql::connect));
      try (Socket client = garbled.accept()) {
        byte[] headerOfATlsRecord = {0x17, 3, 3, 0, 0x20};
        client.getOutputStream().write(headerOfATlsRecord);

        SQLException e = (SQLException) login.join();
        assertThat(SqlErrors.isTransient(e)).isTrue();
        assertThat(SqlErrors.isFaultOfRow(e)).isFalse();
        assertThat(SqlErrors.explain(e, mysql))
            .contains("not in MySQL's protocol", "Check the URL");
      }
    }
  }

  @Test
  void aMissingTableOrPrivilegeIsRefusedWithItsCure() throws SQLException {
    try (Connection connection = mysql("").connect()) {
      Table table = Table.require(connection, new TableName(db.name(), "t"));
      Privilege.require(connection, table, Privilege.SELECT);

      assertThatExceptionOfType(Refusal.class)
          .isThrownBy(() -> Privilege.require(connection, table, Privilege.values()))
          .withMessageContaining("GRANT INSERT, UPDATE, DELETE ON " + table.name().sql());
      assertThatExceptionOfType(Refusal.class)
          .isThrownBy(() -> Table.require(connection, table.name().sibling("other")))
          .withMessageContaining("other does not exist");
    }
  }

  @Test
  void aSessionOutlivesAKilledConnectionAndARestartWithoutTls() throws SQLException {
    db.grant("INSERT");
    Counter retries = new SimpleCounter();
    try (Session session = new Session(mysql("?useSSL=false"), retries)) {
      session.transaction(
          connection -> {
            Sql.execute(connection, "INSERT INTO t (word) VALUES ('a')");
            return retries.getCount() == 0 ? db.killJobConnections() : 0;
          });
      db.server().restart();
      session.call(connection -> Sql.execute(connection, "INSERT INTO t (word) VALUES ('b')"));
    }

    assertThat(db.query("SELECT word FROM t").column()).containsExactly("a", "b");
    assertThat(retries.getCount()).isEqualTo(2);
  }

  private MySql mysql(String suffix) {
    return MySql.of(db.url() + suffix, db.username(), db.password());
  }

  private static ThrowableAssertAlternative<Refusal> assertRefused(MySql mysql) {
    return assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> mysql.check(Connection::getCatalog));
  }
}
