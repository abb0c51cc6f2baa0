package dev.flinkmysql.periodic;

import static dev.flinkmysql.periodic.RefusalsIT.refusal;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.periodic.analysis.Analysis;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Date;
import java.util.List;
import java.util.TimeZone;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingProcessingTimeWindows;
import org.apache.flink.streaming.api.windowing.triggers.CountTrigger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Other analyses than user-stats: what any of them reads, writes and may not do. */
@FlinkMySqlTest
class AnalysisIT {
  private static final CompletableFuture<Boolean> READING = new CompletableFuture<>();
  private static final CompletableFuture<Boolean> MOVED = new CompletableFuture<>();

  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db).addUsers(1, 10);
  }

  @Test
  void aRoundSeesOneMomentWhileMoneyMovesAndBlocksNoWriter() {
    db.execute(
        "CREATE TABLE account (id INT PRIMARY KEY, cents BIGINT)",
        "SET cte_max_recursion_depth = 30000",
        "INSERT INTO account WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 30000) SELECT n, 100 FROM s");
    RunningJob job =
        flink
            .job()
            .parallelism(1)
            .start(
                env -> {
                  Analysis analysis = analysis(env, "account", "--rounds=1");
                  DataStream<Long> total =
                      analysis
                          .read(Long.class, AnalysisIT::centsOnceMoved, "cents")
                          .keyBy(cents -> 0)
                          .window(Analysis.eachRound())
                          .reduce(Long::sum);
                  analysis.replaceTarget(total, "total BIGINT", List::of, "total");
                });
    try {
      Await.until("the first row", READING::isDone);
      db.execute(
          "UPDATE account SET cents = cents + IF(id = 1, -70, 70) WHERE id IN (1, 30000)",
          "UPDATE account SET id = 30001 WHERE id = 2");
    } finally {
      MOVED.complete(true);
    }

    job.awaitFinished();
    assertThat(db.table("result")).hasRows(row(3_000_000));
  }

  private static long centsOnceMoved(ResultSet row) throws SQLException {
    READING.complete(true);
    MOVED.join();
    return row.getLong("cents");
  }

  /** Public, so that Flink serializes it as a POJO. */
  public record Values(String cyrillic, String western, double single, LocalDateTime instant) {}

  @Test
  void valuesAreReadAsMySqlHoldsThem() {
    db.setGlobal("time_zone", "+08:00")
        .execute(
            "CREATE TABLE odd (a VARCHAR(9) CHARSET koi8u, b CHAR(1) CHARSET latin1, f FLOAT, t TIMESTAMP(3))",
            "INSERT INTO odd VALUES ('Їжак', x'81', 16777216, '2024-11-03 05:30:00.5')");

    flink
        .start(
            env -> {
              Analysis analysis = analysis(env, "odd", "--rounds=1");
              analysis.replaceTarget(
                  analysis.read(
                      Values.class,
                      r ->
                          new Values(
                              r.getString("a"),
                              r.getString("b"),
                              r.getDouble("f"),
                              r.getObject("t", LocalDateTime.class)),
                      "a",
                      "b",
                      "f",
                      "t"),
                  "a TEXT, b TEXT, f DOUBLE, t TIMESTAMP(3)",
                  v -> List.of(v.cyrillic(), v.western(), v.single(), v.instant()),
                  "a",
                  "b",
                  "f",
                  "t");
            })
        .awaitFinished();

    assertThat(db.table("result"))
        .hasRows(row("Їжак", "\u0081", 16777216, "2024-11-03 05:30:00.500"));
  }

  @Test
  void javaValuesAreFittedAsMySqlFitsThem() {
    String definition =
        "a DECIMAL(9, 2), b DECIMAL(9, 2), c DATETIME, d DATETIME, e DATETIME(3), f TIMESTAMP";
    LocalDateTime time = LocalDateTime.parse("2026-01-02T03:04:05.678912345");
    Instant instant = time.toInstant(ZoneOffset.UTC);

    flink
        .start(
            env -> {
              Analysis analysis = analysis(env, "user", "--rounds=1");
              analysis.replaceTarget(
                  ids(analysis).filter(id -> id == 2),
                  definition,
                  id ->
                      List.of(
                          id / 3.0,
                          new BigDecimal("1.005"),
                          time,
                          Timestamp.valueOf(time),
                          Date.from(instant),
                          instant),
                  "a",
                  "b",
                  "c",
                  "d",
                  "e",
                  "f");
            })
        .awaitFinished();

    db.execute(
        "CREATE TABLE own (" + definition + ")",
        "SET @time = '2026-01-02 03:04:05.678912'",
        "INSERT INTO own VALUES (2e0 / 3, 1.005, @time, @time, '2026-01-02 03:04:05.678', @time)");
    assertThat(db.table("result")).hasSameRowsAs(db.table("own"));
  }

  /** Public, so that Flink serializes it as a POJO. */
  public record Stamps(Timestamp instant, Timestamp asObject, Timestamp wallClock) {}

  @Test
  void aTimestampIsAnInstantAlsoInAJvmThatIsNotInUtc() {
    db.execute(
        "CREATE TABLE times (t TIMESTAMP(3), d DATETIME)",
        "INSERT INTO times VALUES (FROM_UNIXTIME(1700000000.5), '2024-01-02 03:04:05')");
    TimeZone usual = TimeZone.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone("Asia/Shanghai"));
    try {
      flink
          .start(
              env -> {
                Analysis analysis = analysis(env, "times", "--rounds=1");
                analysis.replaceTarget(
                    analysis.read(
                        Stamps.class,
                        r ->
                            new Stamps(
                                r.getTimestamp("t"),
                                r.getObject(1, Timestamp.class),
                                r.getTimestamp("d")),
                        "t",
                        "d"),
                    "a TIMESTAMP(3), b TIMESTAMP(3), c TIMESTAMP(3), d DATETIME",
                    s ->
                        List.of(
                            s.instant(),
                            s.asObject(),
                            new Timestamp(1_700_000_000_500L),
                            s.wallClock()),
                    "a",
                    "b",
                    "c",
                    "d");
              })
          .awaitFinished();
    } finally {
      TimeZone.setDefault(usual);
    }

    assertThat(db.query("SELECT a, b, c, d FROM result"))
        .hasSameRowsAs(db.query("SELECT t AS a, t AS b, t AS c, d FROM times"));
  }

  @Test
  void aResultThatItsColumnCannotStoreStopsTheJob() {
    RunningJob job =
        flink.start(
            env -> {
              Analysis analysis = analysis(env, "user");
              analysis.replaceTarget(ids(analysis), "share DECIMAL(3, 2)", List::of, "share");
            });

    assertThat(job.awaitFailure()).hasMessageContainingAll("cannot store a result", "share");
    assertThat(db.count("result")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aResultThatIsTooLargeForOneTransactionStopsTheJob() {
    db.setGlobal("max_binlog_cache_size", 65536);
    RunningJob job =
        flink.start(
            env -> {
              Analysis analysis = analysis(env, "user");
              analysis.replaceTarget(
                  ids(analysis), "pad TEXT", id -> List.of("x".repeat(20_000)), "pad");
            });

    assertThat(job.awaitFailure()).hasMessageContaining("Raise max_binlog_cache_size");
    assertThat(job.restarts()).isZero();
    assertThat(db.count("result")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aResultHasNoLimitOnItsRows() {
    scenario.addUsers(11, 210_000);

    flink
        .start(
            env -> {
              Analysis analysis = analysis(env, "user", "--rounds=1");
              analysis.replaceTarget(ids(analysis), "id BIGINT PRIMARY KEY", List::of, "id");
            })
        .awaitFinished();

    assertThat(db.query("SELECT COUNT(*), SUM(id) FROM result"))
        .hasSameRowsAs(db.query("SELECT COUNT(*), SUM(id) FROM user"));
  }

  @Test
  void anyOtherWindowThanEachRoundIsRefused() {
    Duration minute = Duration.ofMinutes(1);
    List<UnaryOperator<DataStream<Long>>> windows =
        List.of(
            ids ->
                ids.keyBy(id -> id).window(TumblingEventTimeWindows.of(minute)).reduce(Long::sum),
            ids ->
                ids.keyBy(id -> id)
                    .window(TumblingProcessingTimeWindows.of(minute))
                    .reduce(Long::sum)
                    .name("renamed"),
            ids ->
                ids.keyBy(id -> id)
                    .window(EventTimeSessionWindows.withGap(minute))
                    .reduce(Long::sum),
            ids ->
                ids.keyBy(id -> id)
                    .window(Analysis.eachRound())
                    .trigger(CountTrigger.of(99))
                    .reduce(Long::sum),
            ids -> ids.keyBy(id -> id).countWindow(99).reduce(Long::sum),
            ids -> ids.windowAll(TumblingEventTimeWindows.of(minute)).reduce(Long::sum));

    for (UnaryOperator<DataStream<Long>> window : windows) {
      assertThatThrownBy(() -> define(new StreamExecutionEnvironment(), window))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("eachRound()");
    }

    flink
        .start(env -> define(env, ids -> ids.windowAll(Analysis.eachRound()).reduce(Long::sum)))
        .awaitFinished();
    assertThat(db.table("result")).hasRows(row(55));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSourceThatIsAwayOrATargetThatTakesNoRowIsNamedAndTheOldResultStays() {
    try (ConsoleLines console = new ConsoleLines()) {
      flink.start(scenario.analysis());
      scenario.awaitRounds(1);
      List<Row> old = scenario.userStats().rows();

      db.execute("RENAME TABLE user TO away");
      scenario.awaitWaiting("user_stats", "user does not exist");
      db.execute(
          "ALTER TABLE user_stats ADD own INT NOT NULL",
          "UPDATE away SET age = 77",
          "RENAME TABLE away TO user");
      console.await("has a column own that needs a value");
      assertThat(scenario.userStats()).hasRows(old);

      db.execute("ALTER TABLE user_stats MODIFY own INT NULL");
      assertThat(scenario.userStats()).eventuallyEquals(scenario.expectedUserStats());
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aReplacementThatOutlastsCheckpointsIsNotStartedOver() throws SQLException {
    RunningJob job =
        flink.job().set("execution.checkpointing.timeout", "500 ms").start(scenario.analysis());
    scenario.awaitRounds(1);

    try (Connection slow = scenario.uncommitted("SELECT * FROM user_stats FOR UPDATE")) {
      long failed = job.metric("numberOfFailedCheckpoints");
      db.execute("UPDATE user SET age = 77");
      Await.until(
          "checkpoints to expire", () -> job.metric("numberOfFailedCheckpoints") > failed + 1);
    }

    assertThat(scenario.userStats()).eventuallyEquals(scenario.expectedUserStats());
    assertThat(job.restarts()).isZero();
  }

  @Test
  void aScriptIsPointedToTheSqlJob() {
    assertThat(refusal(db.args("--analysis", "report.sql")))
        .contains("bin/run sql --file report.sql --interval '1 min'");
  }

  private void define(StreamExecutionEnvironment env, UnaryOperator<DataStream<Long>> window) {
    Analysis analysis = analysis(env, "user", "--rounds=1");
    analysis.replaceTarget(window.apply(ids(analysis)), "total BIGINT", List::of, "total");
  }

  private static DataStream<Long> ids(Analysis analysis) {
    return analysis.read(Long.class, r -> r.getLong("id"), "id");
  }

  private Analysis analysis(StreamExecutionEnvironment env, String table, String... more) {
    return new Analysis(
        env,
        PeriodicJob.JOB.command().parse(List.of(scenario.analysisArgs(more))),
        table,
        "result");
  }
}
