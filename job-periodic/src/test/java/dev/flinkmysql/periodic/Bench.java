package dev.flinkmysql.periodic;

import static dev.flinkmysql.testkit.BenchSuite.Kind.DEFAULT;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED_ONE_SIZE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Action;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.BenchRun;
import dev.flinkmysql.testkit.BenchSuite;
import dev.flinkmysql.testkit.BenchTrial;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Cost;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Meter;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * {@code bin/bench periodic}: the mirror and {@code verify}. The first copy as a whole process is
 * in {@code bin/bench sql copy}, where it shares its peers with the copy in SQL.
 */
public final class Bench {
  private static final Duration PATIENCE = Duration.ofMinutes(20);
  private static final int TABLE = 3_000_000;
  private static final int CHANGED_ROWS = 1_000;

  /** In this many rounds, the mirror compares each row once. */
  private static final int IDLE_ROUNDS = 10;

  /** For a copy that MySQL has made. */
  private static final String TAKE_OVER = "--target.foreign-rows=overwrite";

  private final BenchTrial trial;
  private final Orders orders;
  private final Database db;

  private Bench(BenchTrial trial) {
    this.trial = trial;
    this.orders =
        trial.shared(
            Orders.class,
            trial.rows(),
            () -> Orders.create(trial.server().createDatabase(), trial.rows(), 20));
    this.db = orders.db();
  }

  public static void main(String[] args) {
    new BenchSuite("periodic")
        .warmUpWith("reconcile")
        .add("verify", DEFAULT, TABLE, "verify of an equal copy", t -> new Bench(t).verify())
        .add("idle", DEFAULT, TABLE, "An idle round of the mirror", t -> new Bench(t).idle())
        .add(
            "library", DEFAULT, TABLE / 10, "A first copy in this JVM", t -> new Bench(t).library())
        .add("reconcile", NAMED, TABLE, "A start on an equal copy", t -> new Bench(t).reconcile())
        .add("changes", NAMED, TABLE, "A round with 1,000 changes", t -> new Bench(t).changes())
        .add(
            "heap",
            NAMED_ONE_SIZE,
            300_000,
            "First copies in a heap of 256 MB, and the CPU between rounds",
            t -> HeapBench.run(t.server(), t.rows()))
        .run(args);
  }

  private void verify() {
    String equal = String.format(Locale.ROOT, ": equal. %,d rows", orders.rows());
    onAnEqualCopy(
        "bin/run periodic verify",
        run -> {
          Meter meter = new Meter(db.server(), List.of());
          try (ChildProcess job =
              meter.start(run.binRunCommand("periodic", "verify", orders.args()))) {
            Cost cost = meter.until(() -> !job.isAlive());
            assertThat(job.output()).contains(equal);
            return cost;
          }
        });
  }

  private void reconcile() {
    onAnEqualCopy(
        "The mirror's first round",
        run -> {
          Cost cost =
              Meter.untilExit(
                  db.server(), run.binRun("periodic", orders.args(TAKE_OVER, "--rounds=1")));
          assertThat(orders.ledger("rows_written + rows_deleted").number()).isZero();
          return cost;
        });
  }

  private void idle() {
    trial.note(
        "The figures are for %s rounds in a running process, which compare each row once."
            .formatted(IDLE_ROUNDS));
    onAnEqualCopy(
        IDLE_ROUNDS + " idle rounds, with no pause",
        run -> {
          try (ChildProcess job =
              run.binRun("periodic", orders.args(TAKE_OVER, "--interval=1 ms")).start()) {
            new Meter(db.server(), List.of(job)).until(() -> hasEnded(job, 1));
            Cost cost =
                new Meter(db.server(), List.of(job)).until(() -> hasEnded(job, 1 + IDLE_ROUNDS));
            job.interrupt();
            return cost;
          }
        });
  }

  private static boolean hasEnded(ChildProcess job, int round) {
    return job.stdout().contains("round " + round + ": 0 read, 0 written, 0 deleted");
  }

  private void onAnEqualCopy(String name, Function<BenchRun, Cost> program) {
    orders.fillTheCopy();
    trial.ours(
        name,
        orders.rows(),
        () -> {
          orders.forgetRounds();
          try (BenchRun run = new BenchRun(db)) {
            Cost cost = program.apply(run);
            orders.assertCopied();
            return cost;
          }
        });
  }

  private void library() {
    Flink flink = trial.own(Flink.create());
    long rows = orders.rows();
    trial.warmUpThisJvm();
    trial.peer("Tuned stock connectors", rows, () -> intoEmptyCopy(() -> stockCopy(flink)));
    trial.ours("The mirror", rows, () -> intoEmptyCopy(() -> oneRound(flink)));
    trial.peer("Two INSERT ... SELECT in MySQL", rows, () -> intoEmptyCopy(this::serverCopy));
  }

  private Cost intoEmptyCopy(Action copy) {
    orders.emptyTheCopy();
    Cost cost = Meter.inThisJvm(db.server(), copy);
    orders.assertCopied();
    return cost;
  }

  private void oneRound(Flink flink) {
    flink
        .job()
        .withoutTestDefaults()
        .start(Scenario.job(orders.args("--rounds=1")))
        .awaitFinished(PATIENCE);
  }

  private void serverCopy() {
    List.of("<=", ">").parallelStream()
        .forEach(
            half ->
                db.execute(
                    "INSERT INTO copy SELECT * FROM orders WHERE id %s %d"
                        .formatted(half, orders.rows() / 2)));
  }

  private void stockCopy(Flink flink) {
    String table =
        """
        CREATE TABLE %s (id BIGINT PRIMARY KEY NOT ENFORCED, customer STRING, note STRING,
          quantity INT, amount DECIMAL(12, 2), update_time TIMESTAMP(3))
        WITH ('connector' = 'jdbc', 'table-name' = '%1$s', 'username' = '%s', 'password' = '%s',
          'url' = '%s?rewriteBatchedStatements=true&connectionTimeZone=UTC&forceConnectionTimeZoneToSession=true&preserveInstants=false', %s)
        """;
    String scan =
        "'scan.partition.column' = 'id', 'scan.partition.num' = '2', 'scan.partition.lower-bound' = '1',"
            + " 'scan.partition.upper-bound' = '%d'".formatted(orders.rows());
    String flush = "'sink.buffer-flush.max-rows' = '5000'";
    flink
        .job()
        .withoutTestDefaults()
        .run(
            () -> {
              TableEnvironment sql = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
              sql.executeSql(
                  table.formatted("orders", db.username(), db.password(), db.url(), scan));
              sql.executeSql(
                  table.formatted("copy", db.username(), db.password(), db.url(), flush));
              sql.executeSql("INSERT INTO copy SELECT * FROM orders").await();
            });
  }

  private void changes() {
    Flink flink = trial.own(Flink.create());
    orders.fillTheCopy();
    Console.table(
        List.of("Rows", "reconcile.rounds", "Seconds"),
        List.of(incremental(flink, 10), incremental(flink, 100)));
  }

  /** The median of five rounds, as the job's own bookkeeping times them. */
  private Row incremental(Flink flink, int reconcileRounds) {
    List<Double> seconds = new ArrayList<>();
    orders.forgetRounds();
    long changed = Math.min(CHANGED_ROWS, orders.rows());
    String[] args =
        orders.args(TAKE_OVER, "--interval=2 s", "--reconcile.rounds=" + reconcileRounds);
    try (RunningJob job = flink.job().withoutTestDefaults().start(Scenario.job(args))) {
      awaitRoundAfter(1);
      while (seconds.size() < 5) {
        long round = orders.ledger("round").number();
        db.execute(
            "UPDATE orders JOIN %s ON id = n * %d SET quantity = quantity + 1"
                .formatted(Scenario.numbers(1, changed), orders.rows() / changed));
        awaitRoundAfter(round);
        if (orders.ledger("rows_written").number() == changed) {
          seconds.add(orders.lastRound().toMillis() / 1e3);
        }
      }
      assertThat(job.restarts()).isZero();
    }
    orders.assertCopied();
    double median = seconds.stream().sorted().toList().get(2);
    return Row.row(orders.rows(), reconcileRounds, median);
  }

  private void awaitRoundAfter(long round) {
    Await.until("a round", PATIENCE, () -> orders.ledger("round").number() > round);
  }
}
