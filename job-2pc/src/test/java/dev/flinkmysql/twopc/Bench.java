package dev.flinkmysql.twopc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.time.Duration;
import java.util.List;

/**
 * {@code bin/bench 2pc [ROWS]}: this sink beside the stock one, at parallelism 2 with a checkpoint
 * each second. Then 25 times as many rows pass through a 512 MB heap.
 */
public final class Bench {
  private static final String[] SERVER_FLAGS = {
    "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=512M"
  };
  private static final Duration PATIENCE = Duration.ofMinutes(20);

  private Bench() {}

  public static void main(String[] args) {
    int rows = args.length > 0 ? Integer.parseInt(args[0]) : 400_000;
    try (MySqlServer server = MySqlServer.start(SERVER_FLAGS);
        Database db = Scenario.grant(server.createDatabase())) {
      compare(db, rows);
      smallHeap(db, 25L * rows);
    }
  }

  private static void compare(Database db, int rows) {
    try (MySqlServer stockServer = MySqlServer.start(SERVER_FLAGS);
        Database stockDb = Scenario.grant(stockServer.createDatabase());
        Topic topic = Topic.create(2)) {
      topic.send(rows, Orders::json);
      List<String> args = List.of(db.args(topic.args("--target.table=orders", "--kafka.bounded")));
      // The stock sink's default gets fewer rows, so that all runs take about as long.
      int few = rows / 10;
      new Benchmark("Rows of six columns into a table with no key", rows)
          .selfTimedPeer(
              "stock XA, rewriteBatchedStatements",
              rows,
              () -> runStock(stockDb, rows, "?rewriteBatchedStatements=true"))
          .selfTimedPeer("stock XA, defaults", few, () -> runStock(stockDb, few, ""))
          .selfTimedPeer("XA", rows, () -> run(db, rows, ours(mysql(db), rows, false)))
          .selfTimedPeer("write-ahead", rows, () -> run(db, rows, ours(mysql(db), rows, true)))
          .selfTimedPeer(
              "XA, from JSON in Kafka",
              rows,
              () -> run(db, rows, env -> ExactlyOnceJob.JOB.define(env, args)))
          .verify(() -> assertThat(db.server().preparedBranches()).isEmpty())
          .rounds(1, 2)
          .run();
    }
  }

  /** From the first check to the end of the job. */
  private static Duration run(Database db, long rows, Flink.Wiring wiring) {
    Orders.recreate(db);
    try (Flink flink = Flink.create()) {
      Duration time = Benchmark.time(() -> runToTheEnd(flink, wiring));
      Orders.assertStored(db, rows);
      return time;
    }
  }

  /** The stock sink fails if a checkpoint comes just as its input ends, and leaves branches. */
  private static Duration runStock(Database db, long rows, String urlOptions) {
    return Benchmark.firstSuccess(
        () -> {
          db.killJobConnections();
          db.server().preparedBranches().forEach(branch -> db.execute("XA ROLLBACK " + branch));
          return run(db, rows, stock(db, rows, urlOptions));
        });
  }

  private static void runToTheEnd(Flink flink, Flink.Wiring wiring) {
    flink
        .job()
        .set("execution.checkpointing.interval", "1 s")
        .noRestarts()
        .start(wiring)
        .awaitFinished(PATIENCE);
  }

  private static Flink.Wiring stock(Database db, long rows, String urlOptions) {
    return env ->
        env.fromSequence(0, rows - 1)
            .sinkTo(StockSink.<Long>of(db, urlOptions, Orders.INSERT, Orders::bind));
  }

  private static Flink.Wiring ours(MySql mysql, long rows, boolean writeAhead) {
    return env ->
        MySqlSink.<Long>builder(
                "orders", Target.require(mysql, "orders", List.of()), Orders::values)
            .alwaysWriteAhead(writeAhead)
            .attachTo(env.fromSequence(0, rows - 1));
  }

  private static MySql mysql(Database db) {
    return MySql.of(db.url(), db.username(), db.password());
  }

  private static void smallHeap(Database db, long rows) {
    ChildProcess.Builder jvm =
        ChildProcess.java(SmallHeap.class)
            .jvmFlags("-Xmx512m", "-XX:TieredStopAtLevel=4")
            .args(db.url(), db.username(), db.password(), Long.toString(rows));
    new Benchmark("A JVM of its own with a heap of 512 MB", rows)
        .reset(() -> Orders.recreate(db))
        .peer(
            "XA",
            () -> {
              try (ChildProcess job = jvm.start()) {
                assertThat(job.awaitExit(PATIENCE)).as(job.output()).isZero();
              }
            })
        .verify(() -> Orders.assertStored(db, rows))
        .rounds(0, 1)
        .run();
  }

  /** Takes the URL, the username, the password and the number of rows. */
  public static final class SmallHeap {
    private SmallHeap() {}

    public static void main(String[] args) {
      try (Flink flink = Flink.create()) {
        runToTheEnd(
            flink, ours(MySql.of(args[0], args[1], args[2]), Long.parseLong(args[3]), false));
      }
    }
  }
}
