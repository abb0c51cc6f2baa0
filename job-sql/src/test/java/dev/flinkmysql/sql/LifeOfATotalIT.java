package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One running total, in processes of its own, through all that happens after its first day. */
@FlinkMySqlTest
class LifeOfATotalIT {
  private static final int HISTORY = 1_000_000;
  private static final String REBUILD = "--rebuild";
  private static final String ORDERS = "(TABLE old_orders UNION ALL TABLE sent) o GROUP BY shop";

  @TempDir private Path folder;
  private Database db;
  private Topic topic;
  private int sent;
  private String metrics = "COUNT(*), SUM(amount), CAST(NULL AS INT)";
  private String having = "";

  @Test
  void itEqualsMySqlsAnswerAfterEachStep(Database database, Topic orders) throws Exception {
    topic = orders;
    db = database.grant(Scripts.PRIVILEGES);
    db.execute(
        """
        CREATE TABLE old_orders (id INT PRIMARY KEY, shop VARCHAR(9), amount INT);
        CREATE TABLE sent LIKE old_orders;
        CREATE TABLE totals (shop VARCHAR(9) PRIMARY KEY, orders BIGINT, revenue BIGINT, largest INT);
        INSERT INTO old_orders WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 999)
        SELECT a.n * 1000 + b.n, CONCAT('shop ', (a.n * 7 + b.n) % 997), (a.n * 31 + b.n) % 500 FROM s a, s b""");

    killedInTheHistory();
    gainsAMetricByARebuildThatIsKilled();
    Backup backup = losesItsState();

    backup.restore();
    try (ChildProcess run = start()) {
      assertThat(run.awaitExit()).isOne();
      assertThat(run.stderr()).contains("gone back in time", REBUILD);
    }
    rebuildWhileAReaderWatches().close();
  }

  private void killedInTheHistory() throws IOException {
    send();
    Query counted = db.query("SELECT IFNULL(SUM(orders), 0) FROM totals");
    try (ChildProcess run = start()) {
      run.await("a part of the history", () -> counted.number() > sent);
      run.kill();
    }
    assertThat(counted.number()).isLessThan(HISTORY);
    try (ChildProcess run = start("-Dparallelism.default=3")) {
      run.awaitLine("is read");
      send();
      assertThat(db.table("totals")).eventuallyEquals(answer());
    }
  }

  /** The new query also drops the shop that only the topic knows. */
  private void gainsAMetricByARebuildThatIsKilled() throws IOException, SQLException {
    Query old = answer();
    metrics = "COUNT(*), SUM(amount), MAX(amount)";
    having = " HAVING COUNT(*) > 500";
    try (ChildProcess run = start()) {
      assertThat(run.awaitExit()).isEqualTo(2);
      assertThat(run.stderr()).contains(REBUILD);
    }
    try (Connection holder = db.connect();
        Statement statement = holder.createStatement()) {
      holder.setAutoCommit(false);
      statement.execute("SELECT * FROM totals WHERE shop = 'shop 99' FOR SHARE");
      Query waiting =
          db.query(
              "SELECT COUNT(*) FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'");
      try (ChildProcess run = start(REBUILD)) {
        run.await("the middle of the replacement", () -> waiting.number() > 0);
        run.kill();
      }
    }
    assertThat(db.table("totals")).hasSameRowsAs(old);

    try (ChildProcess run = rebuildWhileAReaderWatches()) {
      run.interrupt();
    }
    try (ChildProcess run = start(REBUILD)) {
      run.awaitLine("Nothing is rebuilt");
      send();
      assertThat(db.table("totals")).eventuallyEquals(answer());
    }
  }

  /** Returns a backup that the stream has left behind. */
  private Backup losesItsState() throws IOException {
    FileUtils.deleteDirectory(folder.resolve("state").toFile());
    try (ChildProcess run = start("--fresh")) {
      assertThat(run.awaitExit()).isEqualTo(2);
      assertThat(run.stderr()).contains("would leave it wrong", REBUILD);
    }
    try (ChildProcess run = rebuildWhileAReaderWatches()) {
      Backup backup = Backup.of(db, "totals");
      send();
      assertThat(db.table("totals")).eventuallyEquals(answer());
      run.interrupt();
      return backup;
    }
  }

  /** Returns the run, once it has also gone on after its rebuild. */
  private ChildProcess rebuildWhileAReaderWatches() throws IOException {
    send();
    Set<Row> before = Set.copyOf(db.table("totals").rows());
    Set<Row> after = Set.copyOf(answer().rows());
    AtomicBoolean watching = new AtomicBoolean(true);
    CompletableFuture<Set<Set<Row>>> seen =
        CompletableFuture.supplyAsync(
            () -> {
              Set<Set<Row>> tables = new HashSet<>(Set.of(before));
              for (boolean last = false; !last; ) {
                last = !watching.get();
                tables.add(Set.copyOf(db.table("totals").rows()));
              }
              return tables;
            },
            work -> new Thread(work).start());
    ChildProcess run = start(REBUILD);
    try {
      run.awaitLine("is rebuilt");
    } finally {
      watching.set(false);
    }
    assertThat(seen.join()).containsExactlyInAnyOrder(before, after);
    send();
    assertThat(db.table("totals")).eventuallyEquals(answer());
    return run;
  }

  /** Sends 20 orders, and keeps a copy from which MySQL computes the answer. */
  private void send() {
    for (int i = 0; i < 20; i++, sent++) {
      String shop = i == 0 ? "new" : "shop " + i;
      topic.send("{\"shop\": \"%s\", \"amount\": %s}".formatted(shop, 500 + sent));
      db.update("INSERT INTO sent VALUES (?, ?, ?)", sent, shop, 500 + sent);
    }
  }

  private Query answer() {
    return db.query(
        "SELECT shop, " + metrics.replace("AS INT", "AS SIGNED") + " FROM " + ORDERS + having);
  }

  private ChildProcess start(String... args) throws IOException {
    String script =
        """
        USE CATALOG mysql;
        SET 'execution.checkpointing.interval' = '200 ms';
        CREATE TEMPORARY TABLE orders (shop STRING, amount INT) %s;
        INSERT INTO totals SELECT shop, %s
        FROM (SELECT shop, amount FROM old_orders UNION ALL SELECT shop, amount FROM orders)
        GROUP BY shop%s;"""
            .formatted(Scripts.kafka(topic, "json"), metrics, having);
    Path file = Files.writeString(folder.resolve("totals.sql"), script);
    return ChildProcess.java(SqlJob.class)
        .args(db.args("--file", file.toString(), "--state.dir", folder.resolve("state").toString()))
        .args(args)
        .start();
  }
}
