package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A stream that starts from the rows that MySQL already has. */
@FlinkMySqlTest
class HistoryIT {
  private static final int ROWS = 60_000;
  private static final String COLUMNS = "site STRING, n INT";
  private static final String TIMED = "site STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts";
  private static final String SLOW =
      "CREATE TEMPORARY FUNCTION slow AS '%s';".formatted(Slow.class.getName());
  private static final String TOTALS =
      SLOW
          + """
          INSERT INTO totals SELECT site, COUNT(*), SUM(n)
          FROM (SELECT slow(site) AS site, n FROM visits UNION ALL SELECT site, n FROM src) GROUP BY site;""";

  private Flink flink;
  private Database db;
  private Topic topic;
  private Scripts scripts;

  /** Holds the history back while a test injects its faults, but lets checkpoints through. */
  public static final class Slow extends ScalarFunction {
    private static final long serialVersionUID = 1L;
    static final AtomicInteger CALLS = new AtomicInteger();
    static volatile boolean on;

    public String eval(String value) {
      CALLS.incrementAndGet();
      if (on) {
        LockSupport.parkNanos(1_000_000);
      }
      return value;
    }
  }

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    this.flink = flink;
    this.topic = topic;
    db = database.grant(Scripts.PRIVILEGES);
    scripts = new Scripts(flink, db);
    Slow.on = false;
    Slow.CALLS.set(0);
    db.execute(
        """
        CREATE TABLE totals (site VARCHAR(400) PRIMARY KEY, visits BIGINT, n BIGINT);
        CREATE TABLE visits (site VARCHAR(400), id BIGINT UNSIGNED, n INT, at DATETIME, PRIMARY KEY (site, id))""");
  }

  /** The key's order is not that of its bytes, nor that of signed numbers, nor that of time. */
  private void fill(int rows) {
    db.execute(
        """
        INSERT INTO visits WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %s)
        SELECT RPAD(ELT(1 + n %% 3, 'a', 'B', 'ç'), 400, '.'), 18446744073709551615 - n, n,
          TIMESTAMP'2026-01-02 03:00:00' + INTERVAL n %% 5 MINUTE FROM s"""
            .formatted(rows));
  }

  private OneTopic source(String columns) {
    return new OneTopic(scripts, topic, columns, "json", "");
  }

  private static void awaitProgress(RunningJob job) {
    int before = Slow.CALLS.get();
    Await.until("more of the history", () -> Slow.CALLS.get() > before + 500);
    job.checkpoint();
  }

  private void awaitTotals(String ofTheTopic) {
    assertThat(db.table("totals"))
        .eventuallyEquals(
            db.query("SELECT site, COUNT(*), SUM(n) FROM visits GROUP BY site " + ofTheTopic));
  }

  @Test
  void eachRowCountsOnceThroughKillsAndRescales() {
    fill(ROWS);
    OneTopic src = source(COLUMNS);
    src.send("{'site': 'new', 'n': 5}");
    Slow.on = true;
    RunningJob job = src.start(TOTALS, "-Dparallelism.default=1").job();
    awaitProgress(job);
    flink.killTaskManager();
    job.awaitRestarts(1);
    awaitProgress(job);
    String inTheMiddle = job.stopWithSavepoint();
    assertThat(db.query("SELECT SUM(visits) FROM totals").number()).isBetween(1000L, ROWS / 2L);

    job = src.start(TOTALS, OneTopic.from(inTheMiddle), "-Dparallelism.default=3").job();
    awaitProgress(job);
    assertThat(db.killJobConnections()).isPositive();
    Slow.on = false;
    awaitTotals("UNION ALL SELECT 'new', 1, 5");

    // The table is not read again, so a row that is added now is the topic's to bring.
    String atTheEnd = job.stopWithSavepoint();
    db.execute("INSERT INTO visits VALUES ('z', 1, 7, NULL)");
    job = src.start(TOTALS, OneTopic.from(atTheEnd)).job();
    src.commit(job, "{'site': 'z', 'n': 7}");
    awaitTotals("UNION ALL SELECT 'new', 1, 5");
  }

  @Test
  void windowsWaitForTheHistoryAndThenFollowTheTopic() {
    fill(3_000);
    db.execute(
        """
        CREATE TABLE minutes (minute BIGINT PRIMARY KEY, n BIGINT);
        CREATE TABLE sites (site VARCHAR(400) PRIMARY KEY, owner CHAR(1));
        INSERT INTO sites SELECT DISTINCT site, 'x' FROM visits""");
    String insert =
        SLOW
            + """
            CREATE TEMPORARY TABLE history (event_time AS CAST(`at` AS TIMESTAMP(3)), now AS PROCTIME(),
              WATERMARK FOR event_time AS event_time) LIKE visits;
            CREATE TEMPORARY VIEW everything AS
              SELECT owner, event_time FROM (SELECT slow(site) AS site, event_time, now FROM history) h
              JOIN sites FOR SYSTEM_TIME AS OF h.now ON sites.site = h.site
              UNION ALL SELECT site, ts FROM src;
            INSERT INTO minutes /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */
            SELECT MINUTE(window_start), COUNT(owner)
            FROM TUMBLE(TABLE everything, DESCRIPTOR(event_time), INTERVAL '1' MINUTE)
            GROUP BY window_start, window_end;""";
    OneTopic src = source(TIMED);
    src.send(
        "{'site': 'a', 'ts': '2026-01-02 03:04:30'}", "{'site': 'a', 'ts': '2026-01-02 03:06:00'}");
    Slow.on = true;
    // A checkpoint would flush the rows that a lookup or a window's first phase holds back.
    RunningJob job = src.start(insert, "-Dexecution.checkpointing.interval=1h").job();
    assertThat(db.table("minutes"))
        .eventuallyHasRows(row(0, 600), row(1, 600), row(2, 600), row(3, 600), row(4, 601));

    job = src.start(insert, OneTopic.from(job.stopWithSavepoint())).job();
    src.commit(job, "{'site': 'a', 'ts': '2026-01-02 03:08:00'}");
    assertThat(db.query("SELECT * FROM minutes WHERE minute > 4")).eventuallyHasRows(row(6, 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void theWindowsOfAQueryWaitForTheHistoryToo() {
    fill(3_000);
    OneTopic src = source(TIMED);
    src.send("{'site': 'a', 'ts': '2026-01-02 03:06:00'}");
    Slow.on = true;
    Scripts.Started query =
        src.start(
            SLOW
                + """
                CREATE TEMPORARY TABLE history (event_time AS CAST(`at` AS TIMESTAMP(3)),
                  WATERMARK FOR event_time AS event_time) LIKE visits;
                CREATE TEMPORARY VIEW everything AS
                  SELECT slow(site) AS site, event_time FROM history UNION ALL SELECT site, ts FROM src;
                SELECT MINUTE(window_start), COUNT(site)
                FROM TUMBLE(TABLE everything, DESCRIPTOR(event_time), INTERVAL '1' MINUTE)
                GROUP BY window_start, window_end;""");
    Await.untilAsserted(
        () -> assertThat(query.out().toString(UTF_8).split("\\b600\\b", -1)).hasSize(6));
  }

  @Test
  void aTableThatIsNoHistoryIsRefused() throws IOException {
    db.execute("CREATE TABLE keyless (site VARCHAR(9), n INT)");
    String union =
        "INSERT INTO totals SELECT site, 1, n FROM %s UNION ALL SELECT site, 1, n FROM src;";
    OneTopic src = source(COLUMNS);
    assertThat(
            refusal(
                src,
                "INSERT INTO totals SELECT site, src.n, v.n FROM src JOIN visits v USING (site);"))
        .contains("test.sql:2", "table visits once", "reaches a Join", "FOR SYSTEM_TIME AS OF");
    assertThat(refusal(src, union.formatted("keyless"))).contains("Give it a primary key");
    assertThat(
            refusal(
                new OneTopic(scripts, topic, COLUMNS, "debezium-json", ""),
                union.formatted("visits")))
        .contains("A union has no order");
    assertThat(
            refusal(
                source(TIMED),
"""
CREATE TEMPORARY VIEW v AS SELECT site, `at` FROM visits UNION ALL SELECT site, ts FROM src;
INSERT INTO totals SELECT site, COUNT(*), 1 FROM TUMBLE(TABLE v, DESCRIPTOR(`at`), INTERVAL '1' MINUTE)
GROUP BY site, window_start, window_end;"""))
        .contains("WATERMARK FOR event_time");
  }

  @Test
  void theManualsRecipeCountsARowThatIsInBothOnce() throws IOException {
    db.execute(
        """
        CREATE TABLE orders (id BIGINT PRIMARY KEY, customer VARCHAR(9), amount DECIMAL(10, 2));
        CREATE TABLE spent (customer VARCHAR(9) PRIMARY KEY, amount DECIMAL(20, 2));
        INSERT INTO orders VALUES (1, 'ann', 1.50), (2, 'bob', 20), (3, 'ann', 300)""");
    topic.send(
        "{\"id\": 2, \"customer\": \"bob\", \"amount\": 20}",
        "{\"id\": 3, \"customer\": \"ann\", \"amount\": 300}",
        "{\"id\": 4, \"customer\": \"cy\", \"amount\": 4}");
    String manual = Files.readString(Path.of("../docs/sql.md"));
    String recipe = manual.split("### Starting from history")[1].split("```(sql)?")[1];

    scripts.start(
        Scripts.file(recipe),
        "--var.cut",
        "2",
        "--var.topic",
        topic.name(),
        "--kafka.bootstrap-servers",
        topic.server().bootstrapServers());

    assertThat(db.table("spent"))
        .eventuallyHasRows(row("ann", "301.50"), row("bob", "20.00"), row("cy", "4.00"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aKeyThatChangesInTheMiddleStopsTheJobUntilItIsPutBack() throws IOException {
    fill(20_000);
    OneTopic src = source(COLUMNS);
    Slow.on = true;
    RunningJob job = src.start(TOTALS, "-Dparallelism.default=1").job();
    awaitProgress(job);
    String saved = job.stopWithSavepoint();
    Slow.on = false;

    db.execute("ALTER TABLE visits MODIFY site VARCHAR(400) COLLATE utf8mb4_0900_bin");
    assertThat(scripts.failure(Files.readString(src.script(TOTALS)), OneTopic.from(saved)))
        .contains("has lost its key (site COLLATE utf8mb4_0900_ai_ci, id)");

    db.execute("ALTER TABLE visits MODIFY site VARCHAR(400) COLLATE utf8mb4_0900_ai_ci");
    src.start(TOTALS, OneTopic.from(saved));
    awaitTotals("");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSavepointFitsACopyOfTheTablesButNoOtherHistory() throws IOException {
    fill(30);
    String insert =
        """
        CREATE TEMPORARY TABLE history (site STRING, n INT) %s;
        INSERT INTO totals SELECT site, COUNT(*), SUM(n)
        FROM (SELECT * FROM history UNION ALL SELECT * FROM src) GROUP BY site;""";
    OneTopic src = source(COLUMNS);
    RunningJob job = src.start(insert.formatted(Scripts.jdbc("visits"))).job();
    awaitTotals("");
    String saved = OneTopic.from(job.stopWithSavepoint());

    db.execute("CREATE TABLE other LIKE visits");
    String ofAnother = Files.readString(src.script(insert.formatted(Scripts.jdbc("other"))));
    assertThat(scripts.refusal(ofAnother, saved)).contains("History of other");

    try (Database copy = Database.create()) {
      copy.execute(
          "CREATE TABLE visits LIKE %1$s.visits; INSERT INTO visits TABLE %1$s.visits"
              .formatted(db.name()));
      db.grant("SELECT", copy.name() + ".*");
      job = src.start(insert.formatted(Scripts.jdbc(copy.name() + ".visits")), saved).job();
      src.commit(job, "{'site': 'new', 'n': 5}");
      awaitTotals("UNION ALL SELECT 'new', 1, 5");
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aHistoryMayBeJoinedAndGroupedBeforeTheUnion() {
    fill(30);
    db.execute(
        "CREATE TABLE sites (site VARCHAR(400) PRIMARY KEY) SELECT DISTINCT site FROM visits");
    OneTopic src = source(COLUMNS);
    src.send("{'site': 'new', 'n': 5}");
    src.start(
        """
        SET 'table.exec.mini-batch.enabled' = 'true'; SET 'table.exec.mini-batch.size' = '1000';
        SET 'table.exec.mini-batch.allow-latency' = '1 h';
        INSERT INTO totals SELECT site, SUM(visits), SUM(n) FROM (
          SELECT site, 1 AS visits, n FROM src UNION ALL
          SELECT site, COUNT(*), SUM(n) FROM visits JOIN sites USING (site) GROUP BY site) GROUP BY site;""");
    awaitTotals("UNION ALL SELECT 'new', 1, 5");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aHistoryThatWouldWaitForEverOrMeetsNoTopicIsRefused() throws IOException {
    String rest = " SELECT site, 1, n FROM src;";
    assertThat(
            refusal(
                source(COLUMNS),
                """
                CREATE TEMPORARY TABLE history (WATERMARK FOR `at` AS `at`) LIKE visits;
                INSERT INTO totals SELECT site, COUNT(*), 1 FROM TUMBLE(TABLE history, DESCRIPTOR(`at`), INTERVAL '1' DAY)
                GROUP BY site, window_start, window_end UNION ALL"""
                    + rest))
        .containsPattern("reaches a \\w*WindowAggregate");
    db.execute("CREATE TABLE copied LIKE totals");
    String copy = "INSERT INTO copied SELECT site, 1, n FROM visits;";
    assertThat(
            refusal(
                source(COLUMNS),
                "EXECUTE STATEMENT SET BEGIN %s INSERT INTO totals %s END;".formatted(copy, rest)))
        .contains("a statement of its own");

    db.execute("INSERT INTO visits VALUES ('old', 1, 7, NULL)");
    OneTopic src = source(COLUMNS);
    src.send("{'site': 'new', 'n': 5}");
    src.start(copy + "INSERT INTO totals" + rest);
    assertThat(db.table("copied")).eventuallyHasRows(row("old", 1, 7));
    assertThat(db.table("totals")).eventuallyHasRows(row("new", 1, 5));
  }

  @Test
  @Tag(Tags.FAULTS)
  void theWaysOnOfAJoinAndOfAChangelogWork() {
    db.execute("INSERT INTO visits VALUES ('a', 1, 7, NULL)");
    OneTopic bounded =
        new OneTopic(
            scripts, topic, COLUMNS, "debezium-json", ", 'scan.bounded.mode' = 'latest-offset'");
    bounded.send("{'op': 'r', 'before': null, 'after': {'site': 'a', 'n': 1}}");
    scripts.run(
        bounded.script(
            "INSERT INTO totals SELECT site, src.n, v.n FROM src JOIN visits v USING (site);"));
    assertThat(db.table("totals")).hasRows(row("a", 1, 7));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRowWithoutAnEventTimeStopsTheJobUnlessItIsFilteredOut() throws IOException {
    db.execute("INSERT INTO visits VALUES ('a', 1, 7, NULL), ('a', 2, 7, '2026-01-02')");
    OneTopic src = source(TIMED);
    src.send("{'site': 'a', 'ts': '2026-01-05 03:04:30'}");
    String insert =
        """
        CREATE TEMPORARY TABLE history (t AS CAST(`at` AS TIMESTAMP(3)), WATERMARK FOR t AS t) LIKE visits;
        CREATE TEMPORARY VIEW v AS SELECT site, t FROM history %s UNION ALL SELECT site, ts FROM src;
        INSERT INTO totals SELECT site, COUNT(*), DAYOFMONTH(window_start)
        FROM TUMBLE(TABLE v, DESCRIPTOR(t), INTERVAL '1' DAY) GROUP BY site, window_start, window_end;""";

    assertThat(scripts.failure(Files.readString(src.script(insert.formatted("")))))
        .contains("RowTime field should not be null");
    src.start(insert.formatted("WHERE t IS NOT NULL"), "--fresh");
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 1, 2));
  }

  private String refusal(OneTopic src, String statements) throws IOException {
    return scripts.refusal(Files.readString(src.script(statements)));
  }
}
