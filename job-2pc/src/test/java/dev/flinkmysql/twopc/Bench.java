package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.BenchSuite.Kind.DEFAULT;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.BenchOrders;
import dev.flinkmysql.testkit.BenchSuite;
import dev.flinkmysql.testkit.BenchTrial;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Cost;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Meter;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * {@code bin/bench 2pc}: the job as a whole process, and its sink as a library, beside the stock
 * sinks. The library gets generated rows, and takes a checkpoint each second.
 */
public final class Bench {
  private static final String TUNED = "?rewriteBatchedStatements=true";
  private static final Duration PATIENCE = Duration.ofMinutes(20);

  private Bench() {}

  public static void main(String[] args) {
    new BenchSuite("2pc")
        .warmUpWith("kafka")
        .add("kafka", DEFAULT, 2_000_000, "JSON into an integer key", Bench::fromKafka)
        .add("appends", DEFAULT, 400_000, "The library, into a table with no key", Bench::appends)
        .add("upserts", DEFAULT, 200_000, "The library, where half the rows exist", Bench::upserts)
        .add("heap", NAMED, 10_000_000, "The library in a heap of 512 MB", Bench::smallHeap)
        .run(args);
  }

  private static void fromKafka(BenchTrial trial) {
    BenchOrders orders = trial.orders();
    Topic topic = orders.messages();
    trial.peer(
        "The stock Kafka source and XA sink",
        orders.log().on(stockXaServer(trial)),
        run -> {
          Database db = Scenario.grant(run.db());
          return run.java(StockXaBench.class, db.url() + TUNED, db.username(), db.password())
              .args(topic.server().bootstrapServers(), topic.name());
        });
    trial.ours(
        "job-2pc", orders.log(), run -> run.binRun("2pc", topic.args("--target.table=orders")));
  }

  private static MySqlServer stockXaServer(BenchTrial trial) {
    return trial.shared(MySqlServer.class, "stock XA", BenchTrial::startServer);
  }

  private static void appends(BenchTrial trial) {
    int rows = trial.rows();
    Function<Database, Flink.Wiring> stock =
        db ->
            env ->
                env.fromSequence(0, rows - 1)
                    .sinkTo(StockSink.<Long>of(db, TUNED, Orders.INSERT, Orders::bind));
    Library library = new Library(trial.server(), rows, false);
    trial.warmUpThisJvm();
    trial.peer(
        "The stock XA sink", rows, new Library(stockXaServer(trial), rows, false).run(stock));
    trial.ours("MySqlSink with write-ahead", rows, library.ours(sink -> sink));
    trial.ours("MySqlSink with XA", rows, library.ours(sink -> sink.alwaysWriteAhead(false)));
  }

  private static void upserts(BenchTrial trial) {
    int rows = trial.rows();
    Function<Database, Flink.Wiring> stock =
        db ->
            env ->
                env.fromSequence(0, rows - 1)
                    .sinkTo(StockSink.<Long>atLeastOnce(db, TUNED, Orders.UPSERT, Orders::bind));
    Library library = new Library(trial.server(), rows, true);
    trial.warmUpThisJvm();
    trial.peer("The stock sink, at least once", rows, library.run(stock));
    trial.ours(
        "MySqlSink with write-ahead",
        rows,
        library.ours(sink -> sink.upsert(Upsert.LAST_WRITE_WINS)));
  }

  /** Runs in this JVM, each on a new table. They are timed from the first check to the end. */
  private record Library(MySqlServer server, int rows, boolean upserts) {
    Callable<Cost> ours(UnaryOperator<SinkBuilder<Long>> settings) {
      return run(
          db ->
              env ->
                  settings
                      .apply(sink(MySql.of(db.url(), db.username(), db.password())))
                      .attachTo(env.fromSequence(0, rows - 1)));
    }

    Callable<Cost> run(Function<Database, Flink.Wiring> job) {
      return () -> {
        try (Database db = Scenario.grant(server.createDatabase());
            Flink flink = Flink.create()) {
          Orders.create(db);
          if (upserts) {
            Orders.prepareForUpserts(db, rows);
          }
          Cost cost = Meter.inThisJvm(server, () -> runToTheEnd(flink, job.apply(db)));
          Orders.assertStored(db, rows);
          assertNothingWaits(db);
          return cost;
        }
      };
    }
  }

  private static void assertNothingWaits(Database db) {
    assertThat(db.server().preparedBranches()).isEmpty();
    if (!db.query("SHOW TABLES LIKE 'sink_staging'").rows().isEmpty()) {
      assertThat(db.count("sink_staging")).isZero();
    }
  }

  private static void runToTheEnd(Flink flink, Flink.Wiring wiring) {
    flink
        .job()
        .set("execution.checkpointing.interval", "1 s")
        .noRestarts()
        .start(wiring)
        .awaitFinished(PATIENCE);
  }

  private static SinkBuilder<Long> sink(MySql mysql) {
    Target target = Target.require(mysql, "orders", List.of());
    return MySqlSink.<Long>builder("orders", target, Orders::values);
  }

  private static void smallHeap(BenchTrial trial) {
    trial.ours(
        "MySqlSink with write-ahead",
        trial.rows(),
        () -> {
          try (Database db = Scenario.grant(trial.server().createDatabase())) {
            Orders.create(db);
            Cost cost =
                Meter.untilExit(
                    db.server(),
                    ChildProcess.java(SmallHeap.class)
                        .jvmFlags("-Xmx512m", "-XX:TieredStopAtLevel=4")
                        .args(db.url(), db.username(), db.password(), "" + trial.rows()));
            Orders.assertStored(db, trial.rows());
            return cost;
          }
        });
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
