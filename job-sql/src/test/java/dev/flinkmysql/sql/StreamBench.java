package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Supplier;

/** A backlog of clicks from Kafka, each joined to its user by name, into MySQL. */
record StreamBench(Flink flink, Database db, int clicks, boolean changelog) {
  private static final Duration PATIENCE = Duration.ofMinutes(10);
  private static final String INTERVAL = "execution.checkpointing.interval";

  /** For both peers. TLS would cost the stock lookup more than ours: it makes more round trips. */
  private static final String PLAIN = "?sslMode=DISABLED&allowPublicKeyRetrieval=true";

  private static final String CACHE =
      "'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '100000', 'lookup.partial-cache.expire-after-write' = '1 min'";
  private static final String ENRICH =
      """
      INSERT INTO wide SELECT c.id, c.name, c.page, u.city, u.age
      FROM clicks AS c LEFT JOIN users %s FOR SYSTEM_TIME AS OF c.t AS u ON u.name = c.name""";

  void besideStock() {
    try (Topic topic = prepare(20)) {
      new Benchmark(
              "%s, a lookup by text key among %s users, MySQL, parallelism 2"
                  .formatted(changelog ? "Change events" : "Kafka", users()),
              clicks)
          .rounds(2, 5)
          .reset(this::reset)
          .verify(this::verify)
          .selfTimedPeer(
              "stock connectors, tuned, at least once", clicks, () -> time(() -> stock(topic)))
          .selfTimedPeer("job-sql, exactly once", clicks, () -> time(() -> ours(topic)))
          .run();
    }
  }

  /** With the default size, the messages are 360 MB. */
  void inASmallHeap() {
    int pageLength = 1150;
    try (Topic topic = prepare(pageLength)) {
      Path script = script(topic);
      ChildProcess.Builder job =
          ChildProcess.java(SqlJob.class)
              .jvmFlags("-Xmx256m", "-XX:+ExitOnOutOfMemoryError", "-XX:TieredStopAtLevel=4")
              .args(
                  db.args(
                      "--file", script.toString(), "--state.dir", script.getParent().toString()));
      new Benchmark("A backlog of messages of 1.2 kB through a heap of 256 MB", clicks)
          .rounds(0, 1)
          .verify(this::verify)
          .peer(
              "job-sql, from the start of its JVM",
              () -> {
                try (ChildProcess running = job.start()) {
                  Await.until("all rows", PATIENCE, () -> done() || !running.isAlive());
                  assertThat(running.isAlive()).as(running.output()).isTrue();
                }
              })
          .run();
    }
  }

  private int users() {
    return clicks / 3;
  }

  private Topic prepare(int pageLength) {
    Bench.fill(
        db,
        "users (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL UNIQUE, city VARCHAR(40), age INT)",
        users(),
        "n, CONCAT('user ', n), CONCAT('city ', n % 100), n % 80");
    db.execute(
        "CREATE TABLE wide (id BIGINT PRIMARY KEY, name VARCHAR(40), page TEXT, city VARCHAR(40), age INT)");
    Topic topic = Topic.create(2);
    String page = "/".repeat(pageLength);
    String row = "{\"id\": %s, \"name\": \"user %s\", \"page\": \"%s\"}";
    String message = changelog ? "{\"op\": \"c\", \"after\": " + row + "}" : row;
    topic.send(clicks, n -> message.formatted(n, 1 + n * 7919L % users(), page));
    return topic;
  }

  private String source(Topic topic) {
    return """
        CREATE TEMPORARY TABLE clicks (id BIGINT %s, name STRING, page STRING, t AS PROCTIME())
        WITH ('connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'format' = '%s')"""
        .formatted(
            changelog ? "PRIMARY KEY NOT ENFORCED" : "",
            topic.name(),
            topic.server().bootstrapServers(),
            changelog ? "debezium-json" : "json");
  }

  private Path script(Topic topic) {
    return Scripts.file(
        "SET '%s' = '1 s'; USE CATALOG mysql; %s; %s"
            .formatted(INTERVAL, source(topic), ENRICH.formatted("")));
  }

  private RunningJob ours(Topic topic) {
    return new Scripts(flink, db).start(script(topic), "--mysql.url", db.url() + PLAIN).job();
  }

  private RunningJob stock(Topic topic) {
    flink
        .job()
        .set(INTERVAL, "1 s")
        .set("pipeline.object-reuse", "true")
        .run(
            () -> {
              Stock stock =
                  Stock.on(db)
                      .table(
                          "users",
                          "name STRING, city STRING, age INT",
                          PLAIN + "&useServerPrepStmts=true",
                          ", " + CACHE)
                      .table(
                          "wide",
                          "id BIGINT PRIMARY KEY NOT ENFORCED, name STRING, page STRING, city STRING, age INT",
                          PLAIN + Stock.REWRITE.replace('?', '&'),
                          Stock.LARGE_BATCHES);
              stock.start(source(topic));
              stock.start(ENRICH.formatted(""));
            });
    return flink.jobs().get(flink.jobs().size() - 1);
  }

  private Duration time(Supplier<RunningJob> start) {
    long before = System.nanoTime();
    try (RunningJob job = start.get()) {
      Await.until("all rows", PATIENCE, () -> done() || job.status().isTerminalState());
      return Duration.ofNanos(System.nanoTime() - before);
    }
  }

  /** Counting all rows at each look would take the jobs' CPU. */
  private boolean done() {
    return db.query("SELECT COUNT(*) FROM wide WHERE id >= ?", clicks - 100).number() == 100
        && db.count("wide") == clicks;
  }

  private void reset() {
    db.execute("TRUNCATE wide");
    db.query("SHOW TABLES LIKE 'sink%'")
        .column()
        .forEach(table -> db.execute("DROP TABLE " + table));
  }

  private void verify() {
    assertThat(db.query("SELECT COUNT(*) FROM wide JOIN users USING (name, city, age)"))
        .hasRows(row(clicks));
  }
}
