package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class OverwriteIT {
  private static final String PRIVILEGES =
      "SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES";

  private Database db;

  @BeforeEach
  void grant(Database database) {
    db = database.grant(PRIVILEGES);
  }

  @Test
  void makesTheTargetEqualAndWritesOnlyWhatDiffers(Flink flink) {
    db.execute(
        """
        CREATE TABLE sales (shop VARCHAR(9), amount INT);
        INSERT INTO sales VALUES ('same', 1), ('same', 1), ('more', 5), ('more', 6), ('new', 7);
        CREATE TABLE totals (shop VARCHAR(9) PRIMARY KEY, total INT, writes INT DEFAULT 0);
        CREATE TABLE child (shop VARCHAR(9), FOREIGN KEY (shop) REFERENCES totals (shop) ON DELETE CASCADE);
        INSERT INTO totals (shop, total) VALUES ('same', 2), ('more', 5), ('gone', 9);
        INSERT INTO child VALUES ('same'), ('more'), ('gone');
        CREATE TRIGGER counted BEFORE UPDATE ON totals FOR EACH ROW SET NEW.writes = OLD.writes + 1;
        CREATE TABLE keyless (amount INT); CREATE TABLE emptied LIKE keyless;
        INSERT INTO keyless VALUES (1), (9); INSERT INTO emptied VALUES (1)""");
    Scripts scripts = new Scripts(flink, db);

    try (ConsoleLines console = new ConsoleLines()) {
      scripts.run(
          """
        USE CATALOG mysql;
        EXECUTE STATEMENT SET BEGIN
          INSERT OVERWRITE totals (shop, total) SELECT shop, SUM(amount) FROM sales GROUP BY shop;
          INSERT OVERWRITE keyless SELECT amount FROM sales WHERE amount < 6;
          INSERT OVERWRITE emptied SELECT amount FROM sales WHERE shop = 'none';
        END""");
      console.await("test.sql:2: " + db.name() + ".totals: 2 written, 1 deleted");
      console.await(".keyless: 3 written, 2 deleted");
      console.await(".emptied: 0 written, 1 deleted");
    }

    assertThat(db.table("totals")).hasRows(row("same", 2, 0), row("more", 11, 1), row("new", 7, 0));
    assertThat(db.table("child")).hasRows(row("same"), row("more"));
    assertThat(db.table("keyless")).hasRows(row(1), row(1), row(5));
    assertThat(db.count("emptied")).isZero();

    assertThat(
            scripts.failure(
                "USE CATALOG mysql; INSERT OVERWRITE totals (shop, total) SELECT shop, amount FROM sales"))
        .contains(db.name() + ".totals", "Duplicate entry");
    assertThat(db.table("totals")).hasRows(row("same", 2, 0), row("more", 11, 1), row("new", 7, 0));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aMissingPrivilegeIsNamed(Flink flink) {
    db.execute("CREATE TABLE dst (id INT); REVOKE DELETE ON * FROM " + db.username());

    assertThat(new Scripts(flink, db).refusal("USE CATALOG mysql; INSERT OVERWRITE dst VALUES (1)"))
        .contains("GRANT", "DELETE");
  }

  /** On a schedule, a round that an outage has failed is tried again and again. */
  @Test
  void aResultThatIsTooLargeForOneTransactionStopsTheScriptAndNamesTheVariable(Flink flink) {
    db.execute(
        """
        CREATE TABLE dst (id INT PRIMARY KEY, pad TEXT); CREATE TABLE src LIKE dst;
        INSERT INTO src VALUES (1, REPEAT('x', 60000)), (2, REPEAT('y', 60000));
        INSERT INTO dst VALUES (0, 'old')""");
    db.setGlobal("max_binlog_cache_size", 65536);
    Scripts scripts = new Scripts(flink, db);
    String script = "USE CATALOG mysql; INSERT OVERWRITE dst SELECT * FROM src";

    assertThat(scripts.failure(script, "--rounds=2", "--interval=50 ms"))
        .contains("Raise max_binlog_cache_size");
    assertThat(db.table("dst")).hasRows(row(0, "old"));

    db.setGlobal("max_binlog_cache_size", 1 << 20);
    // Group Replication refuses a large transaction with this number.
    db.execute(
        "CREATE TRIGGER refuse BEFORE INSERT ON dst FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 3100");
    assertThat(scripts.failure(script, "--rounds=2", "--interval=50 ms"))
        .contains("Raise group_replication_transaction_size_limit");

    db.execute("DROP TRIGGER refuse");
    scripts.run(script);
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void survivesTheLossOfItsConnectionAndWritesToAnotherServer(Flink flink) throws SQLException {
    db.execute("CREATE TABLE src (id INT PRIMARY KEY); INSERT INTO src VALUES (1), (2)");
    try (MySqlServer server = MySqlServer.start(MySqlServer.NO_TLS);
        Database other = server.createDatabase().grant(PRIVILEGES)) {
      other.execute("CREATE TABLE dst (id INT PRIMARY KEY); INSERT INTO dst VALUES (0), (9)");
      String script =
          """
          CREATE CATALOG far WITH ('type' = 'jdbc', 'base-url' = '%s', 'username' = '%s', 'password' = '%s');
          USE CATALOG far;
          INSERT OVERWRITE dst SELECT * FROM mysql.%s.src"""
              .formatted(other.url(), other.username(), other.password(), db.name());
      Scripts.Started started;
      try (Connection lock = lockRow(other, 9)) {
        started = new Scripts(flink, db).start(Scripts.file(script));
        awaitLockWait(other);
        assertThat(other.table("dst")).hasRows(row(0), row(9));
        TargetLocks.Target target = TargetLocks.Target.replaced(new TableName(other.name(), "dst"));
        String name = NamedLock.onTable(lock, target.purpose(), target.table()).name();
        String before = other.query("SELECT CONCAT(IS_USED_LOCK(?))", name).text();
        other.killJobConnections();
        Await.until(
            "the script to lock its target again",
            () ->
                !other.query("SELECT 1 WHERE IS_USED_LOCK(?) <> ?", name, before).rows().isEmpty());
      }

      started.end().join();
      assertThat(started.job().restarts()).isPositive();
      assertThat(other.table("dst")).hasRows(row(1), row(2));
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aMillionRowsPassThroughASmallHeapAndAKillLeavesTheOldOnes() throws SQLException {
    db.execute(
        """
        CREATE TABLE digits (n INT); CREATE TABLE dst (id INT PRIMARY KEY, pad VARCHAR(200));
        INSERT INTO digits WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 999) SELECT n FROM s;
        CREATE VIEW src AS SELECT a.n * 1000 + b.n AS id, REPEAT(MD5(b.n), 6) AS pad FROM digits b STRAIGHT_JOIN digits a;
        INSERT INTO dst VALUES (-2, 'old'), (-1, 'old')""");
    String overwrite = "USE CATALOG mysql; INSERT OVERWRITE dst SELECT * FROM src";

    try (Connection lock = lockRow(db, -1);
        ChildProcess killed = inSmallHeap(overwrite + " WHERE id < 10")) {
      awaitLockWait(db);
      killed.kill();
    }
    Await.until("MySQL to end the session", () -> db.jobConnections() == 0);
    assertThat(db.table("dst")).hasRows(row(-2, "old"), row(-1, "old"));
    assertThat(db.query("SHOW TABLES").column()).containsExactly("digits", "dst", "src");

    try (ChildProcess run = inSmallHeap(overwrite)) {
      assertThat(run.awaitExit(Duration.ofMinutes(5))).as(run.output()).isZero();
    }
    assertThat(db.query("SELECT COUNT(*), MIN(id), MAX(id) FROM dst"))
        .hasRows(row(1_000_000, 0, 999_999));
  }

  /** An analysis and a mirror take this lock for each of their targets. */
  @Test
  void aReportAndAPeriodicJobExcludeEachOtherInBothOrders(Flink flink) throws SQLException {
    Scripts scripts = new Scripts(flink, db);
    db.execute(
        "CREATE TABLE dst (id INT PRIMARY KEY); INSERT INTO dst VALUES (0), (9)",
        "CREATE TABLE log (id INT)");
    String overwrite = "INSERT OVERWRITE dst VALUES (1);";
    String report = "USE CATALOG mysql; " + overwrite;
    String mixed =
        "USE CATALOG mysql; EXECUTE STATEMENT SET BEGIN INSERT INTO log VALUES (1); %s END;"
            .formatted(overwrite);
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    TableName target = new TableName(db.name(), "dst");
    try (TargetLocks periodic = TargetLocks.inMain(mysql, new Configuration())) {
      assertThat(periodic.tryTake(target)).isTrue();
      assertThat(scripts.refusal(report)).contains("Another instance", "dst");
      assertThat(scripts.refusal(mixed, "--rounds", "1")).contains("Another instance", "dst");
    }

    try (TargetLocks periodic = TargetLocks.inMain(mysql, new Configuration())) {
      Scripts.Started started;
      try (Connection unused = lockRow(db, 9)) {
        started = scripts.start(Scripts.file(report));
        assertThat(periodic.tryTake(target)).isFalse();
      }
      started.end().join();
      Await.until("the report's lock to end", () -> periodic.tryTake(target));
    }
    assertThat(db.table("dst")).hasRows(row(1));
  }

  private ChildProcess inSmallHeap(String script) {
    return ChildProcess.java(SqlJob.class)
        .jvmFlags("-Xmx256m")
        .args(db.args("--file", Scripts.file(script).toString()))
        .start();
  }

  /** The overwrite has deleted the row before this one when it comes to wait. */
  private static Connection lockRow(Database db, int id) throws SQLException {
    Connection connection = db.connect();
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute("SELECT * FROM dst WHERE id = " + id + " FOR UPDATE");
    }
    return connection;
  }

  private static void awaitLockWait(Database db) {
    String waiters =
        "SELECT COUNT(*) FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'";
    Await.until(
        "the overwrite to wait", Duration.ofMinutes(2), () -> db.query(waiters).number() > 0);
  }
}
