package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.click;
import static dev.flinkmysql.join.Scenario.numbered;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.sql.Connection;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The topic, the tables and the server's clock are not as they were when the job was written. */
@FlinkMySqlTest
class ChangesIT {
  private Database db;
  private Topic topic;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, @Partitions(1) Topic topic, Flink flink) {
    this.db = db;
    this.topic = topic;
    this.flink = flink;
    scenario = Scenario.create(db, topic);
  }

  @Test
  void aRestoredBackupStopsTheJobUntilItStartsWithoutState() {
    RunningJob running = flink.start(job());
    // Rows are written out of order, and a backup holds only those that were written before it.
    scenario.sendNumbered(0, 1);
    assertThat(scenario.rows()).eventuallyHasRows(numbered(1));
    scenario.sendNumbered(1, 20);
    assertThat(scenario.rows()).eventuallyHasRows(numbered(20));
    String savepoint = running.savepoint();

    db.execute("DELETE FROM wide_table WHERE kafka_offset >= 1");
    scenario.sendNumbered(20, 25);
    assertThat(running.awaitFailure()).hasStackTraceContaining("start the job without state");
    assertThat(flink.job().parallelism(1).restore(savepoint).start(job()).awaitFailure())
        .hasStackTraceContaining("has lost the row that this job wrote last");
    assertThat(scenario.rows()).hasRows(numbered(1));

    RunningJob onPurpose = flink.job().restore(savepoint).start(job("--target.allow-deletes"));
    Await.until("the later clicks", () -> db.count("wide_table") == 6);
    onPurpose.cancel();

    flink.start(job("--kafka.bounded")).awaitFinished();
    assertThat(scenario.rows()).hasRows(numbered(25));
  }

  @Test
  @Tag(Tags.FAULTS)
  void inATableWithoutTopicIdsANewTopicIsWrittenOnce() {
    flink.start(job("--kafka.bounded")).awaitFinished();
    db.execute("ALTER TABLE wide_table DROP topic_id");
    scenario.sendNumbered(0, 10);

    for (int run = 0; run < 2; run++) {
      flink.start(job("--kafka.bounded", "--kafka.new-topic=" + topic.id())).awaitFinished();
    }

    assertThat(scenario.rows()).hasRows(numbered(10));
  }

  @Test
  void aRecreatedTopicIsRefusedUntilItsIdIsGivenAndThenLosesNoClick() throws Exception {
    RunningJob first = flink.start(job());
    scenario.sendNumbered(0, 10);
    assertThat(scenario.rows()).eventuallyHasRows(numbered(10));
    // These five are in the savepoint, and are written after the topic is gone.
    String savepoint;
    try (Connection stall = scenario.stallLookups()) {
      scenario.sendNumbered(10, 15);
      Await.until("the clicks to be read", () -> first.metric("clicks") == 15);
      savepoint = first.savepoint();
      first.cancel();
    }
    topic.recreate();
    scenario.sendNumbered(15, 45);

    assertThatThrownBy(() -> flink.start(job()))
        .isInstanceOf(Refusal.class)
        .hasMessageContainingAll("is another topic", "--kafka.new-topic " + topic.id());

    RunningJob accepted =
        flink.job().restore(savepoint).start(job("--kafka.new-topic=" + topic.id()));
    assertThat(scenario.rows()).eventuallyHasRows(numbered(45));
    accepted.cancel();

    // The table now tells which topic this is, with no option and no state.
    flink.start(job("--kafka.bounded")).awaitFinished();
    assertThat(scenario.rows()).hasRows(numbered(45));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTableWithoutTheTopicsIdIsGuardedByTheJobsState() {
    flink.start(job("--kafka.bounded")).awaitFinished();
    db.execute("ALTER TABLE wide_table DROP topic_id");
    RunningJob first = flink.start(job());
    scenario.sendNumbered(0, 10);
    assertThat(scenario.rows()).eventuallyHasRows(numbered(10));
    String savepoint = first.savepoint();
    topic.recreate();
    scenario.sendNumbered(10, 40);

    assertThat(ExceptionUtils.stringifyException(first.awaitFailure()))
        .containsAnyOf("is another topic", "was deleted");
    assertThat(flink.job().restore(savepoint).start(job()).awaitFailure())
        .hasStackTraceContaining("--kafka.new-topic " + topic.id());
    assertThat(scenario.rows()).hasRows(numbered(10));

    flink.job().restore(savepoint).start(job("--kafka.new-topic=" + topic.id()));
    assertThat(scenario.rows()).eventuallyHasRows(numbered(40));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  void theJobStartsWhereItIsToldShowsItsOffsetsAndStopsAtAGap() {
    topic.send(click("alice", "before the start"));
    RunningJob first = flink.start(job("--kafka.start=latest"));
    scenario.sendNumbered(0, 2);
    Await.until("the group's offset", () -> topic.committed("flink-mysql.join.wide_table") == 3);
    assertThat(scenario.rows()).eventuallyHasRows(numbered(2));
    String savepoint = first.stopWithSavepoint();
    topic.send(4, i -> click("alice", "removed"));
    topic.removeAll();
    scenario.sendNumbered(2, 5);

    assertThat(flink.job().restore(savepoint).start(job()).awaitFailure())
        .hasStackTraceContaining("4 messages of partition 0")
        .hasStackTraceContaining("--kafka.skip-missing");

    flink.job().restore(savepoint).start(job("--kafka.skip-missing"));
    assertThat(scenario.rows()).eventuallyHasRows(numbered(5));
  }

  @Test
  void aTableThatTakesNoHealthyRowIsWaitedFor() {
    RunningJob job = flink.start(job()).awaitRunning();
    List<List<String>> damageAndCure =
        List.of(
            List.of(
                "ALTER TABLE wide_table ADD c INT NOT NULL",
                "ALTER TABLE wide_table ALTER c SET DEFAULT 0"),
            List.of(
                "ALTER TABLE wide_table MODIFY age INT NOT NULL",
                "ALTER TABLE wide_table MODIFY age INT"),
            List.of(
                "ALTER TABLE wide_table DROP PRIMARY KEY",
                "ALTER TABLE wide_table ADD PRIMARY KEY (topic, kafka_partition, kafka_offset)"),
            List.of("SET GLOBAL read_only = ON", "SET GLOBAL read_only = OFF"),
            List.of(
                "ALTER TABLE user_data_for_join RENAME COLUMN age TO a",
                "ALTER TABLE user_data_for_join RENAME COLUMN a TO age"),
            List.of(
                "ALTER TABLE user_data_for_join DROP INDEX user_name;"
                    + " INSERT INTO user_data_for_join VALUES (0, 'Alice', 99, 'f')",
                "DELETE FROM user_data_for_join WHERE id = 0"));
    db.setGlobal("read_only", 0);

    for (int i = 0; i < damageAndCure.size(); i++) {
      db.execute(damageAndCure.get(i).get(0));
      long retries = job.metric("retries") + job.metric("lookupRetries");
      scenario.sendNumbered(i, i + 1);
      Await.until(
          "the job to wait", () -> job.metric("retries") + job.metric("lookupRetries") > retries);
      assertThat(scenario.rows()).hasRows(numbered(i));

      db.execute(damageAndCure.get(i).get(1));
      assertThat(scenario.rows()).eventuallyHasRows(numbered(i + 1));
    }
    assertThat(db.count("dead_letters")).isZero();
    assertThat(job.restarts()).isZero();
  }

  @Test
  void aNarrowedColumnRoundsNothingAndAWidenedOneIsUsed() {
    flink.start(job()).awaitRunning();
    Query times = db.query("SELECT site, ts FROM wide_table");

    db.execute("ALTER TABLE wide_table MODIFY ts DATETIME NOT NULL");
    topic.send(
        clickAt("fraction", "2026-01-02 03:04:05.6"), clickAt("whole", "2026-01-02 03:04:05"));
    assertThat(times).eventuallyHasRows(row("whole", "2026-01-02 03:04:05"));
    // The lookup is unordered, so the second message can be committed before the first.
    Await.until("the dead letter", () -> db.count("dead_letters") > 0);
    assertThat(db.query("SELECT reason FROM dead_letters").text())
        .contains("ts", "part of a second");

    db.execute("ALTER TABLE wide_table MODIFY ts DATETIME(1) NOT NULL");
    topic.send(clickAt("again", "2026-01-02 03:04:05.6"));
    assertThat(times)
        .eventuallyHasRows(
            row("whole", "2026-01-02 03:04:05.0"), row("again", "2026-01-02 03:04:05.6"));
  }

  @ParameterizedTest
  @EnumSource
  void onAServerInAnotherZoneTimesReadBackAsWritten(Api api) throws Exception {
    scenario.job(Api.DATASTREAM).define(new StreamExecutionEnvironment());
    db.useDaylightSaving()
        .execute(
            "ALTER TABLE wide_table MODIFY ts TIMESTAMP NOT NULL, ADD made DATETIME DEFAULT CURRENT_TIMESTAMP");
    topic.send(
        clickAt("no offset", "2024-01-02 14:20:00"),
        clickAt("summer", "2024-11-03T01:30:00-04:00"),
        clickAt("winter", "2024-11-03T01:30:00-05:00"),
        clickAt("counted", "1730615401"));

    flink.start(scenario.job(api, "--kafka.bounded", "--kafka.epoch-unit=s")).awaitFinished();

    // The test's session is in UTC, five hours ahead of the server's.
    assertThat(
            db.query(
                "SELECT site, ts, ROUND(TIMESTAMPDIFF(MINUTE, made, NOW()) / 60) FROM wide_table"))
        .hasRows(
            row("no offset", "2024-01-02 19:20:00", 5),
            row("summer", "2024-11-03 05:30:00", 5),
            row("winter", "2024-11-03 06:30:00", 5),
            row("counted", "2024-11-03 06:30:01", 5));
  }

  @ParameterizedTest
  @EnumSource
  @Tag(Tags.FAULTS)
  void aDimensionInAnotherCharacterSetIsReadAsMySqlReadsIt(Api api) {
    db.execute(
        "DELETE FROM user_data_for_join",
        "ALTER TABLE user_data_for_join MODIFY user_name VARCHAR(9) CHARSET koi8u",
        "INSERT INTO user_data_for_join (id, user_name, age) VALUES (1, 'Їжак', 2)");
    topic.send(click("ЇЖАК", "a"));

    flink.start(scenario.job(api, "--kafka.bounded")).awaitFinished();

    assertThat(scenario.rows()).hasRows(row("a", 1, "Їжак", 2));
  }

  /** The forms share the source and the writer, and this one is quicker to start. */
  private Flink.Wiring job(String... more) {
    return scenario.job(Api.DATASTREAM, more);
  }

  private static String clickAt(String site, String time) {
    return "{\"user\": \"alice\", \"site\": \"%s\", \"time\": \"%s\"}".formatted(site, time);
  }
}
