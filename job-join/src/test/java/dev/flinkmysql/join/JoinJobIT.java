package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.click;
import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.join.lookup.BatchedLookup;
import dev.flinkmysql.join.message.MessageParser;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the job writes. Both forms are held to the same rows. */
@FlinkMySqlTest
class JoinJobIT {
  private Database db;
  private Topic topic;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Topic topic, Flink flink) {
    this.db = db;
    this.topic = topic;
    this.flink = flink;
    scenario = Scenario.create(db, topic);
  }

  @ParameterizedTest
  @EnumSource
  @Tag(Tags.SMOKE)
  void everyClickBecomesOneRowWithItsUserAsOfThen(Api api) {
    topic.send(
        click("alice", "a"),
        click("alice", "a"),
        click("ALICE", "b"),
        click("Jose", "c"),
        click("carol", "d"),
        click("x'); DROP TABLE wide_table; --", "一😀"),
        "{\"user\": null, \"site\": \"e\", \"time\": \"2026-01-02 03:04:05\"}",
        "{\"site\": \"f\", \"time\": \"2026-01-02 03:04:05\"}");
    // Without checkpoints, so that rows are seen not to wait for one.
    RunningJob job = flink.job().manualCheckpoints().start(scenario.job(api));
    assertThat(scenario.rows())
        .eventuallyHasRows(
            row("a", 1, "alice", 30),
            row("a", 1, "alice", 30),
            row("b", 1, "alice", 30),
            row("c", 2, "José", 41),
            row("d", null, "carol", null),
            row("一😀", null, "x'); DROP TABLE wide_table; --", null),
            row("e", null, null, null),
            row("f", null, null, null));
    assertThat(db.query("SELECT DISTINCT ts FROM wide_table"))
        .hasRows(row("2026-01-02 03:04:05.000000"));

    db.execute(
        "UPDATE user_data_for_join SET age = 31 WHERE id = 1",
        "DELETE FROM user_data_for_join WHERE id = 2",
        "INSERT INTO user_data_for_join (id, user_name, age) VALUES (3, 'carol', NULL)");
    topic.send(click("alice", "next"), click("Jose", "next"), click("carol", "next"));
    assertThat(db.query("SELECT id, user_name, age FROM wide_table WHERE site = 'next'"))
        .eventuallyHasRows(row(1, "alice", 31), row(null, "Jose", null), row(3, "carol", null));
    assertThat(job.status()).isEqualTo(JobStatus.RUNNING);
    assertThat(job.restarts()).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void badMessagesAndRejectedRowsBecomeDeadLettersAndTheRestIsWritten(Api api) {
    RunningJob job = flink.start(scenario.job(api));
    db.execute("ALTER TABLE wide_table ADD CONSTRAINT no_spam CHECK (site <> 'spam')");
    String padding = "{\"pad\": \"" + "x".repeat(MessageParser.MAX_CARRIED_BYTES) + "\", ";
    List<String> bad =
        List.of(
            "{\"user\": ",
            click("alice", "a") + click("alice", "b"),
            "{\"user\": \"alice\", \"time\": \"2026-01-02\"}",
            "{\"user\": {\"name\": \"alice\"}, \"site\": \"a\", \"time\": \"2026-01-02\"}",
            "{\"user\": \"alice\", \"site\": \"a\", \"time\": \"01/02/2026\"}",
            click("\\ud83d", "a"),
            click("alice", "x".repeat(256)),
            click("alice", "spam"));
    topic.sendTo(0, bad.toArray(String[]::new));
    topic.sendTo(0, click("alice", "spam").replace("{", padding));
    topic.sendTo(
        0,
        click("alice", "big").replace("{", padding),
        "\uFEFF{\"USER\": \"alice\", \"Site\": \"typed\", \"time\": \"2024-03-10T10:30:00.5+08:00\"}\r\n",
        "");
    topic.sendTombstone();

    assertThat(db.query("SELECT site, id, ts FROM wide_table"))
        .eventuallyHasRows(
            row("big", 1, "2026-01-02 03:04:05.000000"),
            row("typed", 1, "2024-03-10 02:30:00.500000"));
    Await.until("the dead letters", () -> db.count("dead_letters") == bad.size() + 1);
    List<Row> letters =
        db.query("SELECT message, reason FROM dead_letters ORDER BY kafka_offset").rows();
    for (int i = 0; i < bad.size(); i++) {
      assertThat(letters.get(i).get(0)).isEqualTo(row((Object) bad.get(i).getBytes(UTF_8)).get(0));
    }
    assertThat(letters.get(2).get(1)).isEqualTo("site: the field is missing or null");
    assertThat(letters.subList(bad.size() - 1, letters.size()))
        .allSatisfy(letter -> assertThat(letter.get(1)).contains("no_spam"));

    topic.sendKeyed("ключ 1", click("alice", "spam"));
    topic.sendKeyed("", click("alice", "spam"));
    assertThat(
            db.query("SELECT topic, message_key FROM dead_letters WHERE message_key IS NOT NULL"))
        .eventuallyHasRows(
            row(topic.name(), "ключ 1".getBytes(UTF_8)), row(topic.name(), new byte[0]));
    Await.until("the tombstones' count", () -> job.metric("tombstones") == 2);
    assertThat(job.restarts()).isZero();
    assertThat(flink.taskManagerIsAlive()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aReplayChangesNothingAndHidesNoOtherMessage(Api api) {
    scenario.sendNumbered(0, 2_500);
    topic.send("not JSON");
    Flink.Wiring bounded = scenario.job(api, "--kafka.bounded", "true");
    flink.start(bounded).awaitFinished();
    assertThat(scenario.rows()).hasRows(Scenario.numbered(2_500));

    // The row at site7's offset now looks like one from an earlier topic of the same name.
    db.execute(
        "UPDATE user_data_for_join SET age = 99",
        "UPDATE wide_table SET site = 'earlier' WHERE site = 'site7'");
    List<Row> before = db.table("wide_table").rows();
    flink.job().parallelism(1).start(bounded).awaitFinished();

    assertThat(db.table("wide_table")).hasRows(before);
    assertThat(db.query("SELECT reason FROM dead_letters").column())
        .hasSize(2)
        .anyMatch(reason -> reason.contains("another message has this offset"));
  }

  @ParameterizedTest
  @EnumSource
  @Tag(Tags.FAULTS)
  void aStalledMySqlStopsTheSource(Api api) throws SQLException {
    int clicks = 5 * BatchedLookup.CAPACITY;
    RunningJob job = flink.job().parallelism(1).start(scenario.job(api)).awaitRunning();
    try (Connection stall = scenario.stallLookups()) {
      topic.sendTo(0, click("first", "a"));
      Await.until("one worker to stall", () -> scenario.stalledLookups() == 1);
      topic.sendTo(0, click("second", "a"));
      Await.until("the other to stall", () -> scenario.stalledLookups() == 2);
      topic.sendTo(
          0,
          IntStream.range(2, clicks).mapToObj(i -> click("user" + i, "a")).toArray(String[]::new));

      Await.until(
          "the queue to fill, and no further",
          () -> job.metric("lookupKeysWaiting") == BatchedLookup.CAPACITY - 2);
    }

    Await.until("all rows", () -> db.count("wide_table") == clicks);
  }
}
