package dev.flinkmysql.join;

import static dev.flinkmysql.testkit.BenchSuite.Kind.DEFAULT;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED_ONE_SIZE;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.join.LookupRun.Form;
import dev.flinkmysql.join.LookupRun.Keys;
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
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;

/** {@code bin/bench join}: the job and its lookup, beside the same query on stock connectors. */
public final class Bench {
  private static final Map<String, String> CACHE =
      Map.of(
          "lookup.cache", "PARTIAL",
          "lookup.partial-cache.max-rows", "100000",
          "lookup.partial-cache.expire-after-write", "10 min");

  private static final int STREAM = 2_000_000;

  private final BenchTrial trial;
  private final Scenario scenario;
  private final Database db;
  private final int clicks;

  private Bench(BenchTrial trial) {
    this.trial = trial;
    this.scenario = trial.shared(Scenario.class, "users", () -> users(trial.server()));
    this.db = scenario.db();
    this.clicks = trial.rows();
  }

  public static void main(String[] args) {
    new BenchSuite("join")
        .warmUpWith("job")
        .add("job", DEFAULT, STREAM, "Clicks of a million users", t -> new Bench(t).job())
        .add("library", DEFAULT, 600_000, "The lookup alone", t -> new Bench(t).lookupAlone())
        .add("uniform", NAMED, STREAM, "Both APIs beside stock", t -> new Bench(t).uniform())
        .add("skewed", NAMED, STREAM, "Skewed keys, with caches", t -> new Bench(t).skewed())
        .add("latency", NAMED_ONE_SIZE, 700, "100 clicks a second", t -> new Bench(t).latency())
        .add("stall", NAMED_ONE_SIZE, 150_000, "The heap in a stall", t -> new Bench(t).stall())
        .run(args);
  }

  private static Scenario users(MySqlServer server) {
    Scenario scenario = Scenario.create(server.createDatabase(), Topic.create(1));
    scenario
        .db()
        .execute(
            "SET sql_log_bin = 0",
            "TRUNCATE user_data_for_join",
            """
            INSERT INTO user_data_for_join
            WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < %s)
            SELECT n, CONCAT('user', n), MOD(n, 90), 'x' FROM numbers
            """
                .formatted(LookupRun.USERS),
            "ANALYZE TABLE user_data_for_join",
            "FLUSH TABLES user_data_for_join FOR EXPORT; UNLOCK TABLES");
    return scenario;
  }

  private Topic topic(Keys keys) {
    return trial.shared(
        Topic.class,
        List.of(keys, clicks),
        () -> {
          Topic topic = Topic.create(2);
          topic.send(clicks, n -> Scenario.click("user" + keys.user(n), "" + keys.user(n)));
          return topic;
        });
  }

  private void job() {
    Topic topic = topic(Keys.UNIFORM);
    trial.ours(
        "job-join",
        clicks,
        () -> time(Keys.UNIFORM, run -> run.binRun("join", topic.args("--kafka.bounded"))));
  }

  /** Few users click twice, so a cache would help nobody. */
  private void uniform() {
    stock("Tuned stock connectors", Keys.UNIFORM, Map.of());
    ours("job-join in SQL", Keys.UNIFORM, Api.SQL, Map.of());
    ours("job-join in the DataStream API", Keys.UNIFORM, Api.DATASTREAM, Map.of());
  }

  private void skewed() {
    stock("Tuned stock connectors, with a cache", Keys.SKEWED, CACHE);
    ours("job-join, without a cache", Keys.SKEWED, Api.SQL, Map.of());
    ours("job-join, with a cache", Keys.SKEWED, Api.SQL, CACHE);
  }

  /** The stock peer writes to the table that our job has created in the warm-up. */
  private void stock(String name, Keys keys, Map<String, String> cache) {
    Topic topic = topic(keys);
    trial.peer(name, clicks, () -> time(keys, run -> StockJoin.command(run, topic, cache)));
  }

  private void ours(String name, Keys keys, Api api, Map<String, String> cache) {
    String[] args = args(topic(keys), api, cache);
    trial.ours(name, clicks, () -> time(keys, run -> run.binRun("join", args)));
  }

  private String[] args(Topic topic, Api api, Map<String, String> cache) {
    List<String> args = new ArrayList<>(List.of(topic.args("--kafka.bounded")));
    args.addAll(List.of("--join.api", name(api), "--mysql.url", StockJoin.url(db)));
    cache.forEach((key, value) -> args.add("--" + key + "=" + value));
    return db.args(args.toArray(String[]::new));
  }

  private Cost time(Keys keys, Function<BenchRun, ChildProcess.Builder> program) {
    emptyTheTarget();
    try (BenchRun run = new BenchRun(db)) {
      Cost cost = Meter.untilExit(db.server(), program.apply(run));
      verifyRows(keys);
      return cost;
    }
  }

  private void emptyTheTarget() {
    db.query("SHOW TABLES LIKE 'wide_table'").column().forEach(t -> db.execute("TRUNCATE " + t));
  }

  /** The stock lookup gets fewer keys, so that all runs take about as long. */
  private void lookupAlone() {
    Flink flink = trial.own(Flink.create());
    trial.warmUpThisJvm();
    trial.note("The time runs from the first key to the last answer. The CPU includes planning.");
    for (Form form : Form.values()) {
      LookupRun run = new LookupRun(form, Keys.UNIFORM, form == Form.STOCK ? clicks / 6 : clicks);
      trial.ours(name(form), run.count(), () -> run.cost(db, flink));
    }
  }

  private void latency() {
    Flink flink = trial.own(Flink.create());
    List<Row> table = new ArrayList<>();
    for (Form form : List.of(Form.SQL, Form.DATASTREAM)) {
      long[] nanos = new LookupRun(form, Keys.PACED, 700).latencies(db, flink);
      table.add(
          row(name(form), nanos.length, millis(nanos, 50), millis(nanos, 99), millis(nanos, 100)));
    }
    Console.heading("Time in the lookup at 100 clicks a second, after the first second");
    Console.table(List.of("Form", "Clicks", "Median ms", "99th percentile ms", "Most ms"), table);
  }

  private void stall() throws SQLException, InterruptedException {
    Flink flink = trial.own(Flink.create());
    List<String> args = List.of(args(topic(Keys.UNIFORM), Api.SQL, Map.of()));
    emptyTheTarget();
    List<Row> table = new ArrayList<>(List.of(row("before the job", heapMebibytes())));
    RunningJob job = flink.job().withoutTestDefaults().start(env -> JoinJob.JOB.define(env, args));
    try (Connection stall = scenario.stallLookups()) {
      Await.until("the stall", () -> scenario.stalledLookups() > 0);
      for (int seconds = 3; seconds <= 6; seconds += 3) {
        Thread.sleep(3_000);
        table.add(row(seconds + " s into the stall", heapMebibytes()));
      }
    }
    job.awaitFinished(Duration.ofHours(1));
    verifyRows(Keys.UNIFORM);
    Console.heading("Heap in use while MySQL stalls and " + clicks + " clicks wait");
    Console.table(List.of("When", "MiB"), table);
  }

  /** A click's site is the number of its user. */
  private void verifyRows(Keys keys) {
    assertThat(
            db.query(
                """
                SELECT COUNT(*), SUM(id), SUM(id = site AND user_name = CONCAT('user', id)
                  AND age = MOD(id, 90) AND ts = '2026-01-02 03:04:05')
                FROM wide_table
                """))
        .hasRows(row(clicks, LongStream.range(0, clicks).map(keys::user).sum(), clicks));
  }

  private static String name(Enum<?> form) {
    return form.name().toLowerCase(Locale.ROOT);
  }

  private static String millis(long[] sortedNanos, int percentile) {
    long nanos = sortedNanos[(int) Math.ceil(sortedNanos.length * percentile / 100.0) - 1];
    return String.format(Locale.ROOT, "%.1f", nanos / 1e6);
  }

  private static long heapMebibytes() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20;
  }
}
