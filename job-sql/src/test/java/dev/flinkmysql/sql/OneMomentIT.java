package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlProxy;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.Tags;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Money moves between two tables all the time, and their sum is 2000 at every moment. */
@FlinkMySqlTest
class OneMomentIT {
  private static final String TOTAL =
      "SELECT 1, SUM(c.cents + s.cents) FROM checking c JOIN %s s ON c.id = s.id";

  private final AtomicLong transfers = new AtomicLong();
  private volatile boolean over;
  private CompletableFuture<Void> mover;
  private Database db;

  @BeforeEach
  void moveMoney(Database database) {
    db = database.grant("SELECT");
    db.execute(
        """
        CREATE TABLE checking (id INT PRIMARY KEY, cents BIGINT); CREATE TABLE savings LIKE checking;
        CREATE TABLE report LIKE checking;
        INSERT INTO checking VALUES (1, 500), (2, 500); INSERT INTO savings TABLE checking;
        CREATE VIEW held AS SELECT * FROM savings
        WHERE IF(id = 2, COALESCE(GET_LOCK('%s', 300) + RELEASE_LOCK('%1$s'), 1), 1)"""
            .formatted(db.name()));
    mover = CompletableFuture.runAsync(this::transfer, work -> new Thread(work).start());
  }

  private void transfer() {
    try (Connection connection = db.connect();
        Statement statement = connection.createStatement()) {
      while (!over) {
        statement.execute(
            "UPDATE checking c JOIN savings s USING (id) SET c.cents = c.cents - 1, s.cents = s.cents + 1");
        transfers.incrementAndGet();
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  @AfterEach
  void stop() {
    over = true;
    mover.join();
  }

  private void awaitTransfers() {
    long before = transfers.get();
    Await.until("writers to go on", () -> transfers.get() > before + 2);
  }

  private void assertEachGives(Flink flink, String setup, String query, int expected) {
    String output =
        new Scripts(flink, db).run("USE CATALOG mysql;" + setup + (query + ";").repeat(3));
    assertThat(Scripts.rows(output)).filteredOn(row(1, expected)::equals).as(output).hasSize(3);
  }

  @Test
  void twoTablesAndOneTableReadTwiceAreOfOneMoment(Flink flink) {
    assertEachGives(flink, "", TOTAL.formatted("savings"), 2000);
    assertEachGives(
        flink,
        "",
        "SELECT 1, (SELECT cents FROM savings WHERE id = 1) - (SELECT cents FROM savings WHERE id = 2)",
        0);
  }

  @Test
  @Tag(Tags.FAULTS)
  void anotherAddressAndDatabaseAreTheSameServer(Flink flink) {
    try (MySqlProxy proxy = new MySqlProxy(db.server())) {
      String table =
          """
          SET 'jobmanager.scheduler' = 'Default'; SET 'execution.batch-shuffle-mode' = 'ALL_EXCHANGES_PIPELINED';
          CREATE TEMPORARY TABLE far (id INT, cents BIGINT) WITH ('connector' = 'jdbc', 'url' = '%s',
            'table-name' = '%s.savings', 'username' = '${mysql.username}', 'password' = '${mysql.password}',
            'scan.partition.column' = 'id', 'scan.partition.num' = '2',
            'scan.partition.lower-bound' = '1', 'scan.partition.upper-bound' = '2');"""
              .formatted(proxy.url(db).replace("/" + db.name(), "/information_schema"), db.name());
      assertEachGives(flink, table, TOTAL.formatted("far"), 2000);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStatementSetIsOfOneMomentInBothModes(Flink flink) {
    db.grant(Scripts.PRIVILEGES);
    for (String mode : new String[] {"batch", "streaming"}) {
      db.execute("DELETE FROM report");
      new Scripts(flink, db)
          .run(
              """
              USE CATALOG mysql; SET 'execution.runtime-mode' = '%s';
              EXECUTE STATEMENT SET BEGIN
              INSERT INTO report SELECT id, cents FROM checking;
              INSERT INTO report SELECT id + 2, cents FROM savings;
              END;"""
                  .formatted(mode));
      assertThat(db.query("SELECT SUM(cents) FROM report")).hasRows(row(2000));
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLostConnectionOrTaskManagerStartsAllScansAgain() throws SQLException {
    db.grant(Scripts.PRIVILEGES);
    Path script =
        Scripts.file("USE CATALOG mysql; INSERT OVERWRITE report " + TOTAL.formatted("held"));
    try (FlinkCluster cluster = FlinkCluster.start();
        Barrier barrier = Barrier.inTheScan(db);
        ChildProcess client = cluster.run(db.args("--file", script.toString()))) {
      long first = awaitHeldSessionAfter(0);
      db.execute("KILL " + first);
      long second = awaitHeldSessionAfter(first);
      cluster.killTaskManager();
      awaitHeldSessionAfter(second);
      barrier.release();

      client.awaitSuccess();
      assertThat(db.table("report")).hasRows(row(1, 2000));
    }
  }

  /** The snapshot would show no row of a table that a loader has renamed into its place. */
  @Test
  @Tag(Tags.FAULTS)
  void aTableCannotBeReplacedBeforeItsTurn(Flink flink) throws SQLException {
    // Flink chooses the order of the scans, so both wait.
    String[] tables = {"one", "other"};
    for (String table : tables) {
      db.execute(
          """
          CREATE TABLE %1$s (id INT); INSERT INTO %1$s VALUES (1);
          CREATE VIEW held_%1$s AS SELECT * FROM %1$s WHERE GET_LOCK('%2$s', id * 300) + RELEASE_LOCK('%2$s')"""
              .formatted(table, db.name()));
    }
    String union = "TABLE held_one UNION ALL TABLE held_other";
    try (Barrier barrier = Barrier.inTheScan(db)) {
      Scripts.Started query =
          new Scripts(flink, db)
              .start(Scripts.file("USE CATALOG mysql; SELECT * FROM (" + union + ")"));
      barrier.awaitStop();
      for (String table : tables) {
        assertThatThrownBy(
                () -> db.execute("SET lock_wait_timeout = 1; RENAME TABLE " + table + " TO old"))
            .hasStackTraceContaining("Lock wait timeout");
      }
      barrier.release();
      query.end().join();
    }
  }

  /** Returns the id of a newer session that waits in the view, while writers go on. */
  private long awaitHeldSessionAfter(long id) {
    Query newest =
        db.query(
            "SELECT COALESCE(MAX(id), 0) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'");
    Await.until("a scan to wait", () -> newest.number() > id);
    awaitTransfers();
    return newest.number();
  }

  @Test
  @Tag(Tags.FAULTS)
  void manyScansFitTheMemoryOfAnEmbeddedRun(@TempDir Path folder) {
    String union =
        IntStream.range(0, 12)
            .mapToObj(
                i ->
                    "SELECT cents FROM %s WHERE id < %s"
                        .formatted(i < 6 ? "checking" : "savings", i + 3))
            .collect(joining(" UNION ALL "));
    Path script = Scripts.file("USE CATALOG mysql; SELECT SUM(cents) FROM (%s)".formatted(union));
    try (ChildProcess run =
        ChildProcess.binRun("sql")
            .directory(folder)
            .args(db.args("--file", script.toString()))
            .run()) {
      assertThat(Scripts.rows(run.awaitSuccess().stdout())).containsExactly(row(12_000));
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void twoAccountsAreRefusedUnlessTheScriptWantsNoSnapshot(Flink flink) {
    try (Database other = Database.create()) {
      other.grant("SELECT").execute("CREATE TABLE names (id INT); INSERT INTO names VALUES (1)");
      String script =
          """
          USE CATALOG mysql;
          CREATE TEMPORARY TABLE names (id INT) WITH ('connector' = 'jdbc', 'url' = '%s',
            'table-name' = 'names', 'username' = '%s', 'password' = '%s');
          SELECT COUNT(*) FROM names JOIN savings USING (id);""";
      String twoAccounts = script.formatted(other.url(), other.username(), other.password());
      Scripts scripts = new Scripts(flink, db);

      assertThat(scripts.refusal(twoAccounts)).contains("test.sql:4", "the same 'username'");
      assertThat(Scripts.rows(scripts.run("SET 'sql.one-snapshot' = 'false';" + twoAccounts)))
          .containsExactly(row(1));
      db.grant("SELECT", other.name() + ".*");
      assertThat(
              Scripts.rows(
                  scripts.run(script.formatted(other.url(), db.username(), db.password()))))
          .containsExactly(row(1));
    }
  }
}
