package dev.flinkmysql.common.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlProxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections through proxies, to several hosts, and to servers with unusual defaults. */
@FlinkMySqlTest
class ServerSetupsIT {
  private static final int NO_BACKEND = 2003;

  private Database db;
  private MySqlProxy proxy;

  @BeforeEach
  void createTable(Database db) {
    this.db = db.execute("CREATE TABLE t (n INT)").grant("SELECT, INSERT");
    proxy = new MySqlProxy(db.server());
  }

  @AfterEach
  void closeProxy() {
    proxy.close();
  }

  /** The driver would go back to the first host after 50 statements, inside the transaction. */
  @Test
  void aConnectionStaysOneSessionWhenTheFirstHostComesBack() throws SQLException {
    proxy.answerLogins(login -> login == 1 ? 1040 : 0);
    try (Connection connection = twoHosts("", "?failOverReadOnly=false").connect()) {
      Sql.execute(connection, "START TRANSACTION");
      for (int n = 0; n < 120; n++) {
        Sql.execute(connection, "INSERT INTO t VALUES (?)", n);
      }
      assertThat(db.count("t")).isZero();
      Sql.execute(connection, "COMMIT");
    }

    assertThat(db.count("t")).isEqualTo(120);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "loadbalance:", "replication:"})
  void aConnectionThatHasBrokenNeverWorksAgain(String scheme) throws SQLException {
    try (Connection connection = twoHosts(scheme, "?failOverReadOnly=false").connect()) {
      Sql.execute(connection, "START TRANSACTION");
      db.killJobConnections();

      for (int n = 0; n < 3; n++) {
        assertThatExceptionOfType(SQLException.class)
            .isThrownBy(() -> Sql.execute(connection, "INSERT INTO t VALUES (1)"));
      }
    }
    assertThat(db.count("t")).isZero();
  }

  @Test
  void unlessTheUrlAllowsItASecondHostIsOnlyReadAndWritesWaitForTheFirst() throws SQLException {
    proxy.answerLogins(login -> login <= 2 ? NO_BACKEND : 0);
    assertThat(query(twoHosts("", ""), "SELECT COUNT(*) FROM t")).isZero();

    Counter retries = new SimpleCounter();
    try (Session session = new Session(twoHosts("", ""), retries)) {
      session.transaction(connection -> Sql.execute(connection, "INSERT INTO t VALUES (1)"));
    }

    assertThat(retries.getCount()).isOne();
    assertThat(db.count("t")).isOne();
  }

  @ParameterizedTest
  @ValueSource(ints = {2002, 2003, 2006, 2013, 9001, 9002})
  void aProxyWithNoBackendIsAnOutageAtTheLoginAndInAStatement(int error) throws SQLException {
    proxy.answerLogins(login -> login <= 2 ? error : 0);
    MySql mysql = MySql.of(proxy.url(db), db.username(), db.password());
    assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> query(mysql, "SELECT 1"))
        .withMessageContainingAll("Cannot reach MySQL", "no backend");

    Counter retries = new SimpleCounter();
    try (Session session = new Session(mysql, retries)) {
      session.call(
          connection ->
              Sql.execute(
                  connection,
                  retries.getCount() == 1 ? signal("HY000", error) : "INSERT INTO t VALUES (1)"));
    }

    assertThat(retries.getCount()).isEqualTo(2);
    assertThat(db.count("t")).isOne();
  }

  @Test
  void aTriggersOwnErrorNumberIsNoOutage() throws SQLException {
    try (Connection connection = direct().connect()) {
      SQLException e =
          (SQLException) catchThrowable(() -> Sql.execute(connection, signal("45000", 9001)));

      assertThat(SqlErrors.isFaultOfRow(e)).isTrue();
      assertThat(SqlErrors.isTransient(e)).isFalse();
    }
  }

  @Test
  void aStatementCommitsByItselfWhateverTheServersDefault() {
    db.setGlobal("autocommit", 0);

    direct().check(connection -> Sql.execute(connection, "INSERT INTO t VALUES (1)"));

    assertThat(db.count("t")).isOne();
  }

  @Test
  void theServersLimitsOnQueriesEndNoRead() {
    db.execute("INSERT INTO t VALUES (1), (2), (3)");
    db.setGlobal("max_execution_time", 200).setGlobal("max_join_size", 2);

    assertThat(query(direct(), "SELECT COUNT(*) FROM t a, t b WHERE SLEEP(0.15 + a.n * 0) = 0"))
        .isEqualTo(9);
  }

  /** The default of MySQL 9.6, which 8.4 can be given too. */
  @ParameterizedTest
  @ValueSource(strings = {"TREE", "JSON"})
  void aViewIsWatchedWhateverTheFormatOfExplain(String format) throws SQLException {
    db.execute("CREATE VIEW v AS SELECT n FROM t").grant("SHOW VIEW");
    db.setGlobal("explain_format", format);
    try (Connection connection = direct().connect()) {
      Table view = Table.require(connection, new TableName(db.name(), "v"));

      assertThat(new TableWatch(view).current(connection)).isEqualTo(view);
    }
  }

  /** MySQL picks a login method at random for each unknown name, also one that is switched off. */
  @Test
  void anyUnknownUserIsToldToCheckTheUsername() {
    List<String> messages =
        IntStream.range(0, 40)
            .mapToObj(n -> MySql.of(db.url(), "nobody" + n, "secret"))
            .map(mysql -> catchThrowable(() -> query(mysql, "SELECT 1")).getMessage())
            .toList();

    assertThat(messages).allMatch(message -> message.contains("Check the username"));
  }

  private MySql direct() {
    return MySql.of(db.url(), db.username(), db.password());
  }

  /** The proxy is the first host, and the server's own address the second. */
  private MySql twoHosts(String scheme, String parameters) {
    String url = db.url().replace("//", scheme + "//" + proxy.address() + ",");
    return MySql.of(url + parameters, db.username(), db.password());
  }

  private static String signal(String state, int error) {
    return "SIGNAL SQLSTATE '%s' SET MYSQL_ERRNO = %s".formatted(state, error);
  }

  private static long query(MySql mysql, String sql) {
    return mysql.check(connection -> Sql.query(connection, sql, row -> row.getLong(1)).get(0));
  }
}
