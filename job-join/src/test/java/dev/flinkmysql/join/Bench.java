package dev.flinkmysql.join;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.join.LookupRun.Form;
import dev.flinkmysql.join.LookupRun.Keys;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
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

/** {@code bin/bench join [LOOKUPS]}: the lookup beside the stock one, and the whole job. */
public final class Bench {
  private static final Map<String, String> CACHE =
      Map.of(
          "lookup.cache", "PARTIAL",
          "lookup.partial-cache.max-rows", "100000",
          "lookup.partial-cache.expire-after-write", "10 min");

  private final Database db;
  private final Flink flink;
  private final Scenario scenario;
  private final int lookups;
  private final int clicks;

  private Bench(Scenario scenario, Flink flink, int lookups) {
    this.db = scenario.db();
    this.flink = flink;
    this.scenario = scenario;
    this.lookups = lookups;
    this.clicks = lookups / 4;
  }

  public static void main(String[] args) throws Exception {
    int lookups = args.length > 0 ? Integer.parseInt(args[0]) : 800_000;
    try (MySqlServer server = MySqlServer.start("--innodb-buffer-pool-size=1G");
        Database db = server.createDatabase();
        Topic topic = Topic.create(2);
        Flink flink = Flink.create()) {
      Bench bench = new Bench(Scenario.create(db, topic), flink, lookups);
      bench.fill();
      bench.uniform("id", lookups, 1, 3);
      bench.uniform("user_name", lookups / 2, 0, 2);
      bench.skewed();
      bench.latency();
      bench.endToEnd();
      bench.stall();
    }
  }

  private void fill() {
    db.execute(
        "TRUNCATE user_data_for_join",
        """
        INSERT INTO user_data_for_join
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < %s)
        SELECT n, CONCAT('user', n), MOD(n, 90), 'x' FROM numbers
        """
            .formatted(LookupRun.USERS),
        "ANALYZE TABLE user_data_for_join");
    scenario
        .topic()
        .send(
            clicks, n -> Scenario.click("user" + Keys.UNIFORM.user(n), "" + Keys.UNIFORM.user(n)));
  }

  /** The stock lookup gets fewer keys, so that all runs take about as long. */
  private void uniform(String column, int count, int warmUps, int rounds) {
    Benchmark benchmark = benchmark("Lookups by " + column + ", uniform keys, no cache");
    for (Form form : Form.values()) {
      int share = form == Form.STOCK ? count / 10 : count;
      add(benchmark, name(form), new LookupRun(form, column, Keys.UNIFORM, share, Map.of()));
    }
    benchmark.rounds(warmUps, rounds).run();
  }

  /** All get the same keys, since a cache's hit rate depends on their number. */
  private void skewed() {
    Benchmark benchmark = benchmark("Lookups by id, skewed keys");
    int count = lookups / 4;
    add(benchmark, "stock, cache", new LookupRun(Form.STOCK, "id", Keys.SKEWED, count, CACHE));
    add(benchmark, "sql, no cache", new LookupRun(Form.SQL, "id", Keys.SKEWED, count, Map.of()));
    add(benchmark, "sql, cache", new LookupRun(Form.SQL, "id", Keys.SKEWED, count, CACHE));
    benchmark.rounds(0, 2).run();
  }

  private void latency() {
    List<Row> table = new ArrayList<>();
    for (Form form : List.of(Form.SQL, Form.DATASTREAM)) {
      long[] nanos =
          new LookupRun(form, "user_name", Keys.PACED, 700, Map.of()).latencies(db, flink);
      table.add(
          row(name(form), nanos.length, millis(nanos, 50), millis(nanos, 99), millis(nanos, 100)));
    }
    Console.heading("Time in the lookup at 100 clicks a second, after the first second");
    Console.table(List.of("Form", "Clicks", "Median ms", "99th percentile ms", "Most ms"), table);
  }

  private void endToEnd() {
    Benchmark benchmark =
        new Benchmark("Kafka to MySQL, from the job's submission to its end", clicks)
            .reset(() -> db.execute("DROP TABLE IF EXISTS wide_table"))
            .verify(this::verifyRows);
    for (Api api : Api.values()) {
      benchmark.selfTimedPeer(
          name(api),
          clicks,
          () -> {
            RunningJob job = startJob(api);
            return Benchmark.time(() -> job.awaitFinished(Duration.ofHours(1)));
          });
    }
    benchmark.rounds(0, 2).run();
  }

  private void stall() throws SQLException, InterruptedException {
    db.execute("TRUNCATE wide_table");
    List<Row> table = new ArrayList<>(List.of(row("before the job", heapMebibytes())));
    RunningJob job = startJob(Api.SQL);
    try (Connection stall = scenario.stallLookups()) {
      Await.until("the stall", () -> scenario.stalledLookups() > 0);
      for (int seconds = 3; seconds <= 6; seconds += 3) {
        Thread.sleep(3_000);
        table.add(row(seconds + " s into the stall", heapMebibytes()));
      }
    }
    job.awaitFinished(Duration.ofHours(1));
    verifyRows();
    Console.heading("Heap in use while MySQL stalls and " + clicks + " clicks wait");
    Console.table(List.of("When", "MiB"), table);
  }

  private RunningJob startJob(Api api) {
    return flink.job().withoutTestDefaults().start(scenario.job(api, "--kafka.bounded", "true"));
  }

  /** A click's site is the number of its user. */
  private void verifyRows() {
    assertThat(
            db.query(
                """
                SELECT COUNT(*), SUM(id = site AND user_name = CONCAT('user', id) AND age = MOD(id, 90))
                FROM wide_table
                """))
        .hasRows(row(clicks, clicks));
  }

  /** Each {@link LookupRun} checks its own answers. */
  private Benchmark benchmark(String title) {
    return new Benchmark(title, lookups).verify(() -> {});
  }

  private void add(Benchmark benchmark, String name, LookupRun run) {
    benchmark.selfTimedPeer(name, run.count(), () -> run.time(db, flink));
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
