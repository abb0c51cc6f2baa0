package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A row that makes the query fail stops the job, and the stop's way on keeps the totals. */
@FlinkMySqlTest
public class FailingRowsIT {
  private static final String GOOD = "{'site': 'a', 'n': '1'}";
  private static final String PICKY =
      "CREATE TEMPORARY SYSTEM FUNCTION picky AS '%s';".formatted(Picky.class.getName());

  /** Fails for "never" every time, and for any other word only the first time. */
  public static final class Picky extends ScalarFunction {
    private static final long serialVersionUID = 1L;
    private static final Set<String> SEEN = ConcurrentHashMap.newKeySet();

    public Integer eval(String text) {
      if (text.equals("never") || (!text.equals("1") && SEEN.add(text))) {
        throw new IllegalStateException("not now");
      }
      return 1;
    }
  }

  private Database db;
  private OneTopic clicks;

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    db = database.grant(Scripts.PRIVILEGES);
    db.execute("CREATE TABLE totals (site VARCHAR(9) PRIMARY KEY, n BIGINT)");
    String columns = "site STRING, n STRING, pt AS PROCTIME()";
    clicks = new OneTopic(new Scripts(flink, db), topic, columns, "json", "");
  }

  private static String totalOf(String expression) {
    return "INSERT INTO totals SELECT site, SUM(%s) FROM src GROUP BY site;".formatted(expression);
  }

  private static String stopOf(Scripts.Started stream) {
    stream.job().awaitFailure();
    Throwable stop = catchThrowable(stream.end()::join).getCause();
    assertThat(stop).isInstanceOf(Fatal.class);
    return stop.getMessage();
  }

  /** Returns the message of the stop, after it has taken the way on that this names. */
  private String stopsAndGoesOn(String statements, String... bad) {
    Scripts.Started stream = clicks.start(statements);
    clicks.commit(stream.job(), GOOD);
    clicks.send(bad);
    String stop = stopOf(stream);

    String id = stop.replaceFirst("(?s).*--skip-failing (\\w+).*", "$1");
    String state = OneTopic.from(stream.job().latestCheckpoint());
    clicks.commit(clicks.start(statements, state, "--skip-failing", id).job(), GOOD);

    assertThat(db.table("totals")).hasRows(row("a", 2));
    return stop;
  }

  private String letter() {
    assertThat(db.count("dead_letters")).isOne();
    return db.query("SELECT CONVERT(message USING utf8mb4) FROM dead_letters").text();
  }

  @Test
  void aBadCastNamesItsStatementAndItsMessage() {
    db.execute("CREATE TABLE log (n VARCHAR(9))");
    String other = "\nINSERT INTO log SELECT n FROM src;";

    assertThat(stopsAndGoesOn(totalOf("CAST(n AS INT)") + other, "{'site': 'a', 'n': 'x'}"))
        .contains("test.sql:2: ", "offset 1 of partition 0", "NumberFormatException");
    assertThat(letter()).isEqualTo("{\"site\": \"a\", \"n\": \"x\"}");
    assertThat(db.table("log")).eventuallyHasRows(row(1), row("x"), row(1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aGuardedExpressionKeepsTheTotalsOnRequest() {
    RunningJob job = clicks.start(totalOf("CAST(n AS INT)")).job();
    clicks.commit(job, GOOD);
    String state = OneTopic.from(job.stopWithSavepoint());
    String guarded = totalOf("TRY_CAST(n AS INT)");
    assertThat(catchThrowable(() -> clicks.start(guarded, state)))
        .hasMessageContaining("--accept-edit");
    String otherTypes =
        "INSERT INTO totals SELECT site, CHAR_LENGTH(MAX(n)) FROM src GROUP BY site";
    assertThat(stopOf(clicks.start(otherTypes, state, "--accept-edit"))).contains("other types");
    String otherKey =
        "INSERT INTO totals SELECT CAST(site AS VARCHAR(5)), SUM(CAST(n AS INT)) FROM src GROUP BY CAST(site AS VARCHAR(5))";
    assertThat(stopOf(clicks.start(otherKey, state, "--accept-edit"))).contains("other types");

    job = clicks.start(guarded, state, "--accept-edit").job();
    clicks.commit(job, "{'site': 'a', 'n': 'x'}", GOOD);
    clicks.commit(clicks.start(guarded, OneTopic.from(job.stopWithSavepoint())).job(), GOOD);

    assertThat(db.table("totals")).hasRows(row("a", 3));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNullGroupKeyNamesItsRow() {
    assertThat(stopsAndGoesOn(totalOf("CAST(n AS INT)"), "{'n': '7'}"))
        .contains("test.sql:2: ", "\"site\":null", "NOT NULL");
    assertThat(letter()).contains("\"site\":null", "7");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aPrecisionThatFlinkLacksIsAStop() {
    String year = "CASE WHEN n = '1' THEN 1 ELSE YEAR(TO_TIMESTAMP_LTZ(CAST(n AS BIGINT), 6)) END";

    assertThat(stopsAndGoesOn(totalOf(year), "{'site': 'a', 'n': '7'}")).contains("offset 1 of");
  }

  @Test
  @Tag(Tags.FAULTS)
  void anyFailureThatRepeatsIsAStop() {
    assertThat(stopsAndGoesOn(PICKY + totalOf("picky(n)"), "{'site': 'a', 'n': 'never'}"))
        .contains("offset 1 of partition 0", "not now");
  }

  @Test
  @Tag(Tags.FAULTS)
  void failuresThatDoNotRepeatOnlyRestartTheJob() {
    RunningJob job = clicks.start(PICKY + totalOf("picky(n)")).job();

    for (String word : new String[] {"one", "two", "three", "four"}) {
      clicks.commit(job, "{'site': 'a', 'n': '%s'}".formatted(word));
    }

    assertThat(db.table("totals")).eventuallyHasRows(row("a", 4));
    assertThat(job.restarts()).isEqualTo(4);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aFailureInATimerIsAStop() {
    clicks.send(GOOD, GOOD, GOOD);
    String sameKeyTwice =
        """
        INSERT INTO totals SELECT site, CHAR_LENGTH(JSON_OBJECTAGG(KEY 'a' VALUE n))
        FROM TABLE(TUMBLE(TABLE src, DESCRIPTOR(pt), INTERVAL '1' SECOND)) GROUP BY site, window_start, window_end""";

    assertThat(stopOf(clicks.start(sameKeyTwice, "-Dexecution.checkpointing.interval=1d")))
        .contains("WindowAggregate fails");
  }

  /** A full lookup emits an older row while the source hands it a newer message. */
  @Test
  @Tag(Tags.FAULTS)
  void behindALookupAStopNamesTheRowAndNoOtherMessage() {
    db.execute("CREATE TABLE caps (site VARCHAR(9) PRIMARY KEY, cap VARCHAR(9))");
    db.execute("INSERT INTO caps VALUES ('a', '')");
    String insert =
        """
        SET 'table.exec.async-lookup.buffer-capacity' = '1';
        INSERT INTO totals SELECT s.site, SUM(CAST(CONCAT(s.n, c.cap) AS INT))
        FROM src s JOIN caps FOR SYSTEM_TIME AS OF s.pt c ON c.site = s.site GROUP BY s.site""";
    clicks.send("{'site': 'a', 'n': 'x'}", GOOD, GOOD);

    assertThat(stopOf(clicks.start(insert))).contains("\"n\":\"x\"").doesNotContain("offset");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "JOIN caps FOR SYSTEM_TIME AS OF s.pt c ON c.site = s.site AND CAST(CONCAT(s.n, c.cap) AS INT) > 0",
        "LEFT JOIN caps FOR SYSTEM_TIME AS OF s.pt c ON c.site = s.site AND CAST(s.n AS INT) > 0",
        "JOIN (SELECT site, MIN(n) AS cap FROM src GROUP BY site) c ON c.site = s.site AND CAST(CONCAT(s.n, c.cap) AS INT) > 0"
      })
  @Tag(Tags.FAULTS)
  void aRowThatFailsAJoinConditionHasNoMatch(String join) {
    db.execute("CREATE TABLE caps (site VARCHAR(9) PRIMARY KEY, cap VARCHAR(9))");
    db.execute("INSERT INTO caps VALUES ('a', '9')");
    // With so few slots, the lookup would hang if a skipped row kept its slot, or freed it twice.
    String insert =
        "SET 'table.exec.async-lookup.buffer-capacity' = '1';"
            + "INSERT INTO totals SELECT s.site, COUNT(c.cap) FROM src s %s GROUP BY s.site";
    String bad = "{'site': 'a', 'n': 'x'}";

    String[] many = Collections.nCopies(20, bad).toArray(String[]::new);

    assertThat(stopsAndGoesOn(insert.formatted(join), many)).contains("Join fails");
    assertThat(db.count("dead_letters")).isPositive();
  }
}
