package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.BeforeEach;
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
            INSERT INTO minutes SELECT MINUTE(window_start), COUNT(owner)
            FROM TUMBLE(TABLE everything, DESCRIPTOR(event_time), INTERVAL '1' MINUTE)
            GROUP BY window_start, window_end;""";
    OneTopic src = source(TIMED);
    src.send(
        "{'site': 'a', 'ts': '2026-01-02 03:04:30'}", "{'site': 'a', 'ts': '2026-01-02 03:06:00'}");
    Slow.on = true;
    RunningJob job = src.start(insert).job();
    assertThat(db.table("minutes"))
        .eventuallyHasRows(row(0, 600), row(1, 600), row(2, 600), row(3, 600), row(4, 601));

    job = src.start(insert, OneTopic.from(job.stopWithSavepoint())).job();
    src.commit(job, "{'site': 'a', 'ts': '2026-01-02 03:08:00'}");
    assertThat(db.query("SELECT * FROM minutes WHERE minute > 4")).eventuallyHasRows(row(6, 1));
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

  private String refusal(OneTopic src, String statements) throws IOException {
    return scripts.refusal(Files.readString(src.script(statements)));
  }
}
