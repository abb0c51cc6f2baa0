package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.TimeZone;
import org.apache.flink.table.functions.ScalarFunction;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The starts of a stream that would leave its target wrong, and the ways on from each refusal. */
@FlinkMySqlTest
class StreamStartIT {
  private static final String REBUILD = "--rebuild";
  private static final String FRESH = "--fresh";
  private static final String TOTALS = "INSERT INTO totals SELECT k, SUM(v) FROM src GROUP BY k;";
  private static final String LOG = "INSERT INTO log SELECT k, v FROM src;";

  private Flink flink;
  private Database db;
  private Topic topic;
  private Scripts scripts;
  private OneTopic src;

  @BeforeEach
  void tables(Flink flink, Database db, Topic topic) {
    this.flink = flink;
    this.topic = topic;
    this.db =
        db.grant(Scripts.PRIVILEGES)
            .execute(
                "CREATE TABLE totals (k VARCHAR(19) PRIMARY KEY, total INT)",
                "CREATE TABLE log (k VARCHAR(9), v INT)");
    scripts = new Scripts(flink, db);
    src = new OneTopic(scripts, topic, "k STRING, v INT", "json", "");
  }

  private String firstRun(String statements) {
    RunningJob job = src.start(statements).job();
    src.commit(job, "{'k': 'a', 'v': 1}", "{'k': 'a', 'v': 2}");
    return OneTopic.from(job.stopWithSavepoint());
  }

  private String refusal(String statements, String... args) {
    return scripts.refusal(src.script(statements), args);
  }

  private static String named(String insert, String name) {
    return insert.replace(" SELECT", " /*+ OPTIONS('sink.name' = '" + name + "') */ SELECT");
  }

  /** The script, with another start in the topic. */
  private Path startingAt(String mode, String statements) {
    return src.script(
        statements.replace(
            "FROM src", "FROM src /*+ OPTIONS('scan.startup.mode' = " + mode + ") */"));
  }

  @Test
  void anInsertWithKeyedStateTakesNoEditThatChangesItsResult() {
    String script =
        """
        SET 'table.local-time-zone' = 'UTC';
        CREATE TEMPORARY VIEW days AS SELECT DATE_FORMAT(TO_TIMESTAMP_LTZ(v, 0), 'yyyy-MM-dd') AS d, SUM(v) + 0 AS s
        FROM src GROUP BY DATE_FORMAT(TO_TIMESTAMP_LTZ(v, 0), 'yyyy-MM-dd') HAVING SUM(v) > 1;
        INSERT INTO totals SELECT d, s * 10 FROM days;""";
    String state = firstRun(script);
    for (String edited :
        List.of(
            script.replace("* 10", "* 100"),
            script.replace("> 1", "> 5"),
            script.replace("UTC", "America/Chicago"))) {
      assertThat(refusal(edited, state)).contains("does not fit its result", REBUILD);
    }

    db.execute("ALTER TABLE totals MODIFY k VARCHAR(30), MODIFY total BIGINT NOT NULL");
    String sameResult =
        script
            .replace("'UTC'", "'Etc/UTC'")
            .replace(
                "totals SELECT", "totals /*+ OPTIONS('sink.parallelism' = '1') */ -- note\nselect");
    RunningJob job = src.start(sameResult, state).job();
    src.commit(job, "{'k': 'a', 'v': 3}");
    assertThat(db.table("totals")).hasRows(row("1970-01-01", 60));

    state = OneTopic.from(job.stopWithSavepoint());
    src.start(script.replace("UTC", "America/Chicago"), state, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("1969-12-31", 60));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aScriptWithoutAZoneIsInUtcOnEveryMachine() {
    String state = firstRun(TOTALS);
    TimeZone usual = TimeZone.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone("Asia/Shanghai"));
    try {
      RunningJob job = src.start(TOTALS, state).job();
      src.commit(job, "{'k': 'a', 'v': 4}");
      assertThat(db.table("totals")).hasRows(row("a", 7));

      String local = "SET 'table.local-time-zone' = 'Asia/Shanghai';" + TOTALS;
      assertThat(refusal(local, OneTopic.from(job.stopWithSavepoint())))
          .contains("does not fit its result");
    } finally {
      TimeZone.setDefault(usual);
    }
  }

  @Test
  void freshIsRefusedWhereItWouldLeaveATargetWrong() {
    firstRun(TOTALS + LOG);
    assertThat(refusal(TOTALS, FRESH)).contains("totals has rows", REBUILD);
    assertThat(refusal(LOG, FRESH)).contains("log has rows", REBUILD);
    assertThat(scripts.refusal(startingAt("'latest-offset'", TOTALS), FRESH)).contains("has rows");

    RunningJob job = scripts.start(startingAt("'latest-offset'", LOG), FRESH).job();
    src.send("{'k': 'b', 'v': 4}");
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(2), row(4));
    job.cancel();

    db.execute("DELETE FROM totals");
    job = src.start(TOTALS, FRESH).job();
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 3), row("b", 4));
    job.cancel();

    src.start("INSERT INTO totals SELECT k, 0 FROM src", FRESH);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 0), row("b", 0));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTotalDoesNotStartOnSeededRowsUnlessTheyAreAnotherWriters() {
    String seed = "INSERT INTO totals VALUES ('old', 5);";
    assertThat(refusal(seed + TOTALS)).contains("gets rows before", "UNION ALL");
    assertThat(refusal(seed + TOTALS, REBUILD)).contains("Another INSERT of this script");
    db.execute(seed);
    assertThat(refusal(TOTALS)).contains("gets rows before", "sink.name", REBUILD);

    firstRun(named(TOTALS, "new keys"));
    assertThat(db.table("totals")).hasRows(row("old", 5), row("a", 3));
  }

  @Test
  void aRebuildIsRefusedIfRetentionHasRemovedItsStart() {
    topic.sendTo(0, "{\"k\": \"a\", \"v\": 1}", "{\"k\": \"a\", \"v\": 2}");
    RunningJob job = src.start(TOTALS).job();
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 3));
    String state = OneTopic.from(job.stopWithSavepoint());
    topic.removeBefore(0, 1);

    String specific = "'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:";
    for (String start :
        List.of(
            "'earliest-offset'",
            "'timestamp', 'scan.startup.timestamp-millis' = '5'",
            specific + "0'")) {
      assertThat(scripts.refusal(startingAt(start, TOTALS), REBUILD))
          .contains("before offset 1", "history", "--kafka.skip-missing");
    }
    assertThat(scripts.refusal(startingAt("'latest-offset'", TOTALS), REBUILD))
        .contains("would read none");

    // A refusal has cost nothing.
    job = src.start(TOTALS, state).job();
    topic.sendTo(0, "{\"k\": \"a\", \"v\": 4}");
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 7));
    job.stopWithSavepoint();

    job = src.start(TOTALS, REBUILD, "--kafka.skip-missing").job();
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 6));
    job.awaitCheckpoint();
    job.stopWithSavepoint();

    scripts.start(startingAt(specific + "1'", TOTALS.replace("SUM(v)", "-SUM(v)")), REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -6));
  }

  @Test
  @Tag(Tags.FAULTS)
  void historyWithALaterStartMakesUpForRemovedMessages() {
    try (Topic one = Topic.create(1)) {
      src = new OneTopic(scripts, one, "k STRING, v INT", "json", "");
      firstRun(TOTALS);
      one.removeBefore(0, 1);
      long later = one.read().get(0).timestamp() + 1;
      Await.until("a later time", () -> System.currentTimeMillis() > later);
      src.send("{'k': 'a', 'v': 4}");
      db.execute(
          "CREATE TABLE older (k VARCHAR(9), v INT PRIMARY KEY); INSERT INTO older VALUES ('a', 1), ('a', 2)");

      String both = TOTALS.replace("src", "(SELECT * FROM older UNION ALL SELECT * FROM src)");
      String start = "'timestamp', 'scan.startup.timestamp-millis' = '" + later + "'";
      RunningJob job = scripts.start(startingAt(start, both), REBUILD).job();
      assertThat(db.table("totals")).eventuallyHasRows(row("a", 7));
      job.cancel();
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSavepointWhoseFolderTakesNoFileIsLeftOut() throws IOException {
    String state = firstRun(TOTALS + LOG);
    Path folder = Path.of(URI.create(state.substring(state.indexOf('=') + 1)));
    Files.createDirectories(folder.resolve("_metadata-for-rebuild/in the way"));
    String edited = TOTALS.replace("SUM(v)", "-SUM(v)") + LOG;
    assertThat(refusal(edited, state, REBUILD)).contains("leave it out to rebuild all");

    src.start(edited, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anApplicationWithHighAvailabilityIsNotRebuilt() {
    assertThat(
            refusal(
                TOTALS,
                REBUILD,
                "-Dexecution.target=embedded",
                "-Dhigh-availability.type=zookeeper"))
        .contains("at every failover");
  }

  @Test
  void aTargetThatAnotherStreamWritesIsNotRebuilt() {
    firstRun(named(LOG, "the other''s"));
    assertThat(refusal(LOG + LOG, REBUILD)).contains("Another INSERT of this script");
    String refusal = refusal(LOG.replace("k, v", "k, -v"), REBUILD);
    assertThat(refusal).contains("Another stream, 'the other's'");

    db.execute(refusal.substring(refusal.indexOf("DELETE FROM")));
    src.start(LOG.replace(";", " UNION ALL SELECT k, -v FROM src"), REBUILD);
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(2), row(-1), row(-2));
  }

  /** A second topic gives the INSERT another name, so its old self must not count as a rival. */
  @Test
  @Tag(Tags.FAULTS)
  void anInsertThatGainsATopicIsRebuilt() {
    String state = firstRun(TOTALS + LOG);
    try (Topic second = Topic.create(1)) {
      second.send("{\"k\": \"a\", \"v\": 10}");
      String edited =
          "CREATE TEMPORARY TABLE more (k STRING, v INT) %s;"
                  .formatted(Scripts.kafka(second, "json"))
              + TOTALS.replace("src", "(SELECT * FROM src UNION ALL SELECT * FROM more)")
              + LOG;
      assertThat(refusal(edited, state)).contains(REBUILD);
      RunningJob job = src.start(edited, state, REBUILD).job();
      assertThat(db.table("totals")).eventuallyHasRows(row("a", 13));
      assertThat(db.count("log")).isEqualTo(2);
      job.cancel();
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void whatCannotBeRebuiltIsRefusedAndStartsFreshOnAnEmptyTarget() {
    src.send("{'k': 'a', 'v': 1}");
    String direct =
        TOTALS.replace(
            " SELECT", " /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */ SELECT");
    assertThat(refusal(direct + LOG, REBUILD)).contains("written exactly once", FRESH);
    String generated =
        "CREATE TEMPORARY TABLE made (k STRING, v INT) WITH ('connector' = 'datagen');"
            + LOG.replace("src", "made");
    assertThat(refusal(generated, REBUILD)).contains("only Kafka topics and MySQL tables");
    assertThat(refusal("INSERT INTO log VALUES ('a', 1)", REBUILD)).contains("no streaming INSERT");
    assertThat(refusal(LOG, REBUILD, OneTopic.from("/no/such/savepoint")))
        .contains("--rebuild --fresh");

    db.execute("INSERT INTO log VALUES ('old', 0)");
    src.start(direct + LOG, REBUILD, FRESH);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 1));
    assertThat(db.table("log")).eventuallyHasRows(row("a", 1));
  }

  /** Each rebuild would add the topic to totals that already count it. */
  @Test
  @Tag(Tags.FAULTS)
  void aTargetThatIsItsOwnHistoryIsNotRebuilt() {
    db.execute("INSERT INTO totals VALUES ('a', 100)");
    String both = "(SELECT k, total AS v FROM totals UNION ALL SELECT k, v FROM src)";
    assertThat(refusal(TOTALS.replace("src", both))).contains("read its own results");
    src.declare("k STRING, v INT, p AS PROCTIME()");
    String lookup =
        "INSERT INTO totals SELECT src.k, v + total FROM src JOIN totals FOR SYSTEM_TIME AS OF p AS t ON src.k = t.k";
    assertThat(refusal(lookup, REBUILD)).contains("in its own target");

    db.execute("CREATE TABLE older LIKE totals; INSERT INTO older TABLE totals");
    src.send("{'k': 'a', 'v': 1}");
    src.start(TOTALS.replace("src", both.replace("totals", "older")), REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 101));
  }

  /** All old messages would fall into the current window, and the older windows be deleted. */
  @Test
  @Tag(Tags.FAULTS)
  void windowsOfProcessingTimeAreNotRebuilt() {
    src.declare("k STRING, v INT, p AS PROCTIME()");
    db.execute("INSERT INTO totals VALUES ('2020-01-01 00:00:00', 5)");
    String windows =
        """
        INSERT INTO totals SELECT DATE_FORMAT(window_start, 'yyyy-MM-dd HH:mm:ss'), SUM(v)
        FROM TUMBLE(TABLE src, DESCRIPTOR(p), INTERVAL '1' SECOND) GROUP BY window_start, window_end""";
    String days =
        "INSERT INTO totals SELECT CAST(CAST(p AS DATE) AS STRING), SUM(v) FROM src GROUP BY CAST(p AS DATE)";
    assertThat(refusal(windows, REBUILD)).contains("by the clock", "sink.name", "latest-offset");
    assertThat(refusal(days, REBUILD)).contains("by the clock");

    scripts.start(startingAt("'latest-offset'", named(days, "from now on")));
    src.send("{'k': 'a', 'v': 1}");
    assertThat(db.query("SELECT total FROM totals")).eventuallyHasRows(row(5), row(1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void freshDoesNotDoubleALogThatStartsAtAFixedTime() {
    Path log = startingAt("'timestamp', 'scan.startup.timestamp-millis' = '5'", LOG);
    RunningJob job = scripts.start(log).job();
    src.commit(job, "{'k': 'a', 'v': 1}");
    job.stopWithSavepoint();
    assertThat(scripts.refusal(log, FRESH)).contains("log has rows", "sink.name");

    scripts.start(startingAt("'latest-offset'", named(LOG, "from now on")));
    src.send("{'k': 'a', 'v': 2}");
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(2));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNewInsertThatCannotBeRebuiltStartsBesideOneThatIs() {
    String state = firstRun(TOTALS);
    String direct =
        LOG.replace(
            " SELECT", " /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */ SELECT");
    src.start(TOTALS.replace("SUM(v)", "-SUM(v)") + direct, state, REBUILD, "--accept-duplicates");
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3));
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(2));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aCompactedTopicIsRebuiltOnlyByKey() {
    topic.compact(Duration.ofDays(1));
    topic.sendKeyed("a", "{\"k\": \"a\", \"v\": 1}");
    assertThat(refusal(TOTALS, REBUILD)).contains("is compacted", "upsert-kafka");

    String byKey =
        """
        CREATE TEMPORARY TABLE latest (k STRING PRIMARY KEY NOT ENFORCED, v INT) WITH (
          'connector' = 'upsert-kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
          'key.format' = 'raw', 'value.format' = 'json');"""
            .formatted(topic.name(), topic.server().bootstrapServers());
    src.start(byKey + TOTALS.replace("src", "latest"), REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anOptionThatIsLeftOnFollowsEachEditButSparesTheTableOfANewInsert() {
    src.declare("k STRING, v INT, w AS v * 10");
    String log = LOG.replace("k, v", "k, w");
    RunningJob job = src.start(log, REBUILD).job();
    src.commit(job, "{'k': 'a', 'v': 1}");
    String state = OneTopic.from(job.stopWithSavepoint());

    src.declare("k STRING, v INT, w AS v * 100");
    db.execute("INSERT INTO totals VALUES ('z', 5)");
    assertThat(refusal(log + TOTALS, state, REBUILD)).contains("gets rows before", FRESH);
    job = src.start(log + named(TOTALS, "new keys"), state, REBUILD).job();
    assertThat(db.table("log")).eventuallyHasRows(row("a", 100));
    assertThat(db.table("totals")).eventuallyHasRows(row("z", 5), row("a", 1));
    job.stopWithSavepoint();

    // The new bounded INSERT has never run, although the stream has.
    db.execute(
        "CREATE TABLE runs (n INT); CREATE TABLE more LIKE totals; INSERT INTO more VALUES ('z', 5)");
    src.start(
        "INSERT INTO runs VALUES (1);" + log + TOTALS.replace("totals", "more"), REBUILD, FRESH);
    assertThat(db.table("more")).eventuallyHasRows(row("a", 1));
    assertThat(db.table("runs")).hasRows(row(1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void onlyAnInsertThatIsRebuiltIgnoresItsConsumerGroup() {
    String inGroup = "'group-offsets', 'properties.group.id' = '" + topic.name() + "'";
    RunningJob job = scripts.start(startingAt(inGroup, TOTALS), REBUILD).job();
    src.send("{'k': 'a', 'v': 1}");
    Await.until("the group's offset", () -> topic.committed(topic.name()) == 1);
    String state = OneTopic.from(job.stopWithSavepoint());

    src.send("{'k': 'a', 'v': 2}");
    scripts.start(startingAt(inGroup, TOTALS.replace("SUM(v)", "-SUM(v)") + LOG), state, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3));
    assertThat(db.table("log")).eventuallyHasRows(row("a", 2));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anInsertThatTakesAnothersPlaceInTheScriptKeepsItsRows() {
    RunningJob job = src.start(TOTALS, REBUILD).job();
    src.commit(job, "{'k': 'a', 'v': 1}");
    db.execute("INSERT INTO log VALUES ('old', 0)");
    src.start(LOG, OneTopic.from(job.stopWithSavepoint()), REBUILD);
    assertThat(db.table("log")).eventuallyHasRows(row("old", 0), row("a", 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aBoundedSetWithOneEmptyTargetIsNotRepeatedByARebuild() {
    db.execute("CREATE TABLE rejects LIKE log");
    String script =
        "EXECUTE STATEMENT SET BEGIN INSERT INTO log VALUES ('a', 1); INSERT INTO rejects SELECT * FROM log WHERE v < 0; END;"
            + TOTALS;
    src.send("{'k': 'a', 'v': 1}");
    src.start(script);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 1));
    flink.jobs().get(1).stopWithSavepoint();

    src.send("{'k': 'a', 'v': 2}");
    src.start(script, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 3));
    assertThat(db.count("log")).isOne();
  }

  @Test
  @Tag(Tags.FAULTS)
  void anotherClassForAFunctionIsAnEdit() {
    String script =
        "CREATE TEMPORARY FUNCTION cut AS '%s'; INSERT INTO totals SELECT k, CHAR_LENGTH(CUT(MAX(k))) FROM src GROUP BY k";
    String state = firstRun(script.formatted(Same.class.getName()));
    assertThat(refusal(script.formatted(Twice.class.getName()), state)).contains("its result");
  }

  /** Returns its argument. */
  public static final class Same extends ScalarFunction {
    public String eval(String text) {
      return text;
    }
  }

  /** Has the signature of {@link Same}, and another result. */
  public static final class Twice extends ScalarFunction {
    public String eval(String text) {
      return text + text;
    }
  }
}
