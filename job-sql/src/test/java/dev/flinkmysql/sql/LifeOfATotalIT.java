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
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The manual's total from history, in processes of its own, through all that comes after its first
 * day.
 */
@FlinkMySqlTest
class LifeOfATotalIT {
  private static final int HISTORY = 1_000_000;
  private static final String REBUILD = "--rebuild";

  @TempDir private Path folder;
  private Database db;
  private Topic topic;
  private int sent;
  private String script;
  private String metrics = "SUM(amount)";

  @Test
  void itEqualsMySqlsAnswerAfterEachStep(Database database, Topic orders) throws Exception {
    topic = orders;
    db = database.grant(Scripts.PRIVILEGES);
    db.execute(
        """
        CREATE TABLE orders (id BIGINT PRIMARY KEY, customer VARCHAR(19), amount DECIMAL(10, 2));
        CREATE TABLE spent (customer VARCHAR(19) PRIMARY KEY, total DECIMAL(20, 2));
        INSERT INTO orders WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 999)
        SELECT a.n * 1000 + b.n + 1, CONCAT('customer ', (a.n * 7 + b.n) % 997), (a.n * 31 + b.n) % 500 + 0.5 FROM s a, s b""");
    script = recipe("Starting from history");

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
    Query counted = db.query("SELECT CAST(IFNULL(SUM(total), 0) AS SIGNED) FROM spent");
    try (ChildProcess run = start()) {
      run.await("a part of the history", () -> counted.number() > HISTORY);
      run.kill();
    }
    assertThat(counted.number())
        .isLessThan(db.query("SELECT CAST(SUM(amount) * 0.9 AS SIGNED) FROM orders").number());
    try (ChildProcess run = start("-Dparallelism.default=3")) {
      run.awaitLine("is read");
      send();
      assertThat(db.table("spent")).eventuallyEquals(answer());
    }
  }

  private void gainsAMetricByARebuildThatIsKilled() throws IOException, SQLException {
    db.execute(
        "ALTER TABLE spent ADD largest DECIMAL(10, 2); INSERT INTO spent VALUES ('stray', 1, 1)");
    List<Row> old = db.table("spent").rows();
    script = script.substring(0, script.indexOf("INSERT")) + recipe("Changing a live script");
    metrics += ", MAX(amount)";
    try (ChildProcess run = start()) {
      assertThat(run.awaitExit()).isEqualTo(2);
      assertThat(run.stderr()).contains(REBUILD);
    }
    try (Connection holder = db.connect();
        Statement statement = holder.createStatement()) {
      holder.setAutoCommit(false);
      statement.execute("SELECT * FROM spent WHERE customer = 'customer 99' FOR SHARE");
      Query waiting =
          db.query(
              "SELECT COUNT(*) FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'");
      try (ChildProcess run = start(REBUILD)) {
        run.await("the middle of the replacement", () -> waiting.number() > 0);
        run.kill();
      }
    }
    assertThat(db.table("spent")).hasRows(old);

    try (ChildProcess run = rebuildWhileAReaderWatches()) {
      run.interrupt();
    }
    try (ChildProcess run = start(REBUILD)) {
      run.awaitLine("Nothing is rebuilt");
      send();
      assertThat(db.table("spent")).eventuallyEquals(answer());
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
      Backup backup = Backup.of(db, "spent");
      send();
      assertThat(db.table("spent")).eventuallyEquals(answer());
      run.interrupt();
      return backup;
    }
  }

  /** Returns the run, once it has also gone on after its rebuild. */
  private ChildProcess rebuildWhileAReaderWatches() throws IOException {
    send();
    Set<Row> before = Set.copyOf(db.table("spent").rows());
    Set<Row> after = Set.copyOf(answer().rows());
    AtomicBoolean watching = new AtomicBoolean(true);
    CompletableFuture<Set<Set<Row>>> seen =
        CompletableFuture.supplyAsync(
            () -> {
              Set<Set<Row>> tables = new HashSet<>(Set.of(before));
              for (boolean last = false; !last; ) {
                last = !watching.get();
                tables.add(Set.copyOf(db.table("spent").rows()));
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
    assertThat(db.table("spent")).eventuallyEquals(answer());
    return run;
  }

  /** Sends 20 orders. The table has them too, behind the cut, so MySQL can compute the answer. */
  private void send() {
    for (int i = 0; i < 20; i++) {
      int id = HISTORY + ++sent;
      String customer = i == 0 ? "new" : "customer " + i;
      topic.send(
          "{\"id\": %s, \"customer\": \"%s\", \"amount\": %s}".formatted(id, customer, 500 + sent));
      db.update("INSERT INTO orders VALUES (?, ?, ?)", id, customer, 500 + sent);
    }
  }

  private Query answer() {
    return db.query("SELECT customer, " + metrics + " FROM orders GROUP BY customer");
  }

  private static String recipe(String heading) throws IOException {
    return Files.readString(Path.of("../docs/sql.md"))
        .split("### " + heading, 2)[1]
        .split("```(sql)?")[1];
  }

  private ChildProcess start(String... args) throws IOException {
    Path file = Files.writeString(folder.resolve("spent.sql"), script);
    return ChildProcess.java(SqlJob.class)
        .args(db.args("--file", file.toString(), "--state.dir", folder.resolve("state").toString()))
        .args("--var.cut", "" + HISTORY, "--var.topic", topic.name())
        .args("--kafka.bootstrap-servers", topic.server().bootstrapServers())
        .args("-Dexecution.checkpointing.interval=200ms")
        .args(args)
        .start();
  }
}
