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
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * {@code bin/bench 2pc [ROWS]}: this sink beside the stock ones, at parallelism 2 with a checkpoint
 * each second. {@code bin/bench 2pc heap} passes ten million rows through a heap of 512 MB.
 */
public final class Bench {
  private static final String[] SERVER_FLAGS = {
    "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=512M"
  };
  private static final String TUNED = "?rewriteBatchedStatements=true";
  private static final Duration PATIENCE = Duration.ofMinutes(20);

  private Bench() {}

  public static void main(String[] args) {
    String argument = args.length > 0 ? args[0] : "400000";
    try (MySqlServer server = MySqlServer.start(SERVER_FLAGS);
        Database db = Scenario.grant(server.createDatabase())) {
      if (argument.equals("heap")) {
        smallHeap(db, 10_000_000);
      } else {
        appends(db, Integer.parseInt(argument));
        upserts(db, Integer.parseInt(argument) / 2);
      }
    }
  }

  private static void appends(Database db, int rows) {
    try (MySqlServer stockServer = MySqlServer.start(SERVER_FLAGS);
        Database stockDb = Scenario.grant(stockServer.createDatabase());
        Topic topic = Topic.create(2)) {
      topic.send(rows, Orders::json);
      List<String> args =
          List.of(
              db.args(
                  topic.args("--target.table=orders", "--sink.name=orders", "--kafka.bounded")));
      new Benchmark("Rows of six columns into a table with no key", rows)
          .reset(() -> Orders.recreate(db))
          .selfTimedPeer("stock XA, tuned", rows, () -> runStockXa(stockDb, rows))
          .selfTimedPeer("write-ahead", rows, () -> run(db, rows, ours(db, rows, sink -> sink)))
          .selfTimedPeer(
              "XA", rows, () -> run(db, rows, ours(db, rows, sink -> sink.alwaysWriteAhead(false))))
          .selfTimedPeer(
              "write-ahead, from JSON in Kafka",
              rows,
              () -> run(db, rows, env -> ExactlyOnceJob.JOB.define(env, args)))
          .verify(() -> assertNothingWaits(db))
          .rounds(2, 5)
          .run();
    }
  }

  private static void upserts(Database db, int rows) {
    Flink.Wiring stock =
        env ->
            env.fromSequence(0, rows - 1)
                .sinkTo(StockSink.<Long>atLeastOnce(db, TUNED, Orders.UPSERT, Orders::bind));
    Flink.Wiring ours = ours(db, rows, sink -> sink.upsert(Upsert.LAST_WRITE_WINS));
    new Benchmark("Upserts by primary key, of which half find a row", rows)
        .reset(
            () -> {
              Orders.recreate(db);
              Orders.prepareForUpserts(db, rows);
            })
        .selfTimedPeer("stock, at least once, tuned", rows, () -> run(db, rows, stock))
        .selfTimedPeer("write-ahead", rows, () -> run(db, rows, ours))
        .verify(() -> assertNothingWaits(db))
        .rounds(2, 5)
        .run();
  }

  private static void assertNothingWaits(Database db) {
    assertThat(db.server().preparedBranches()).isEmpty();
    if (!db.query("SHOW TABLES LIKE 'sink_staging'").rows().isEmpty()) {
      assertThat(db.count("sink_staging")).isZero();
    }
  }

  /** From the first check to the end of the job. */
  private static Duration run(Database db, long rows, Flink.Wiring wiring) {
    try (Flink flink = Flink.create()) {
      Duration time = Benchmark.time(() -> runToTheEnd(flink, wiring));
      Orders.assertStored(db, rows);
      return time;
    }
  }

  /** The stock sink fails if a checkpoint comes just as its input ends, and leaves branches. */
  private static Duration runStockXa(Database db, long rows) {
    return Benchmark.firstSuccess(
        () -> {
          db.killJobConnections();
          db.server().preparedBranches().forEach(branch -> db.execute("XA ROLLBACK " + branch));
          Orders.recreate(db);
          return run(
              db,
              rows,
              env ->
                  env.fromSequence(0, rows - 1)
                      .sinkTo(StockSink.<Long>of(db, TUNED, Orders.INSERT, Orders::bind)));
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

  private static Flink.Wiring ours(
      Database db, long rows, UnaryOperator<SinkBuilder<Long>> settings) {
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    return env -> settings.apply(sink(mysql)).attachTo(env.fromSequence(0, rows - 1));
  }

  private static SinkBuilder<Long> sink(MySql mysql) {
    Target target = Target.require(mysql, "orders", List.of());
    return MySqlSink.<Long>builder("orders", target, Orders::values);
  }

  private static void smallHeap(Database db, long rows) {
    ChildProcess.Builder jvm =
        ChildProcess.java(SmallHeap.class)
            .jvmFlags("-Xmx512m", "-XX:TieredStopAtLevel=4")
            .args(db.url(), db.username(), db.password(), Long.toString(rows));
    new Benchmark("A JVM of its own with a heap of 512 MB", rows)
        .reset(() -> Orders.recreate(db))
        .peer(
            "write-ahead",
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
      SinkBuilder<Long> sink = sink(MySql.of(args[0], args[1], args[2]));
      try (Flink flink = Flink.create()) {
        runToTheEnd(flink, env -> sink.attachTo(env.fromSequence(0, Long.parseLong(args[3]) - 1)));
      }
    }
  }
}
