package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;
import org.apache.kafka.common.acl.AclOperation;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kafka tables as they are written for the stock connector. */
@FlinkMySqlTest
class KafkaTablesIT {
  private static final String JSON = "'connector' = 'kafka', 'format' = 'json'";
  private static final String BOUNDED = ", 'scan.bounded.mode' = 'latest-offset'";
  private static final String EXACTLY_ONCE =
      ", 'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = 'copy'";
  private static final String COPY = "INSERT INTO target SELECT id, n FROM source";

  private Flink flink;
  private Database db;
  private Topic topic;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    this.flink = flink;
    this.topic = topic;
    db = database.grant(Scripts.PRIVILEGES);
    db.execute("CREATE TABLE target (id INT PRIMARY KEY, n INT)");
    scripts = new Scripts(flink, db);
  }

  private String table(String columns, String options) {
    return "CREATE TEMPORARY TABLE source (%s) WITH ('topic' = '%s', 'properties.bootstrap.servers' = '%s', %s);"
        .formatted(columns, topic.name(), topic.server().bootstrapServers(), options);
  }

  private String script(String columns, String options, String statement) {
    return "USE CATALOG mysql;" + table(columns, options) + statement;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "t TIMESTAMP(3), WATERMARK FOR t AS CASE WHEN n = 1 THEN t END",
        "t TIMESTAMP(3), WATERMARK FOR t AS COALESCE(t, TIMESTAMP '2000-01-01 00:00:00')",
        "t STRING, `at` AS CAST(t AS TIMESTAMP(3)), watermark for `at` as TIMESTAMPADD(SECOND, -5, `at`)"
      })
  @Tag(Tags.FAULTS)
  void onlyAMessageWithNoEventTimeIsADeadLetterWhateverTheWatermark(String time) {
    String at = ", \"t\": \"2026-01-02 03:04:05\"}";
    topic.send("{\"id\": 1, \"n\": 1" + at, "{\"id\": 2, \"n\": 2" + at, "{\"id\": 3}");
    String column = time.contains("`at`") ? "`at`" : "t";
    String inTime = " WHERE CURRENT_WATERMARK(%1$s) IS NULL OR %1$s >= CURRENT_WATERMARK(%1$s)";

    scripts.start(
        Scripts.file(script("id INT, n INT, " + time, JSON, COPY + inTime.formatted(column))));

    assertThat(db.table("target")).eventuallyHasRows(row(1, 1), row(2, 2));
    assertThat(db.query("SELECT kafka_offset FROM dead_letters")).eventuallyHasRows(row(2));
  }

  @Test
  void aStreamKeepsEachBadMessageOnceAndStopsAtARecreatedTopic() {
    String at = ", \"ms\": 1}";
    topic.send(
        "{\"id\": 1, \"n\": 1" + at,
        "not JSON",
        "{\"id\": 2, \"n\": 1.9" + at,
        "[{\"id\": 3" + at + ", {\"id\": 4, \"n\": \"x\"" + at + "]",
        "{\"n\": 5" + at,
        "{\"id\": 6}",
        "");
    topic.sendTombstone();
    topic.sendAborted("{\"id\": 7" + at, "aborted");
    topic.sendCommitted("{\"id\": 8, \"n\": 8" + at);
    String columns =
        "id INT NOT NULL, n INT, ms BIGINT, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t";
    // The planner drops a watermark that nothing uses.
    String inTime = COPY + " WHERE CURRENT_WATERMARK(t) IS NULL OR t >= CURRENT_WATERMARK(t)";
    Scripts.Started stream =
        scripts.start(
            Scripts.file(
                "SET 'execution.checkpointing.interval' = '1 h';" + script(columns, JSON, inTime)));
    Await.until("the letters", () -> stream.job().metric("deadLetters") == 5);

    // There has been no checkpoint, so every message is read again.
    flink.killTaskManager();
    stream.job().awaitRestarts(1);
    topic.send("bad after the restart");
    Await.until("the last letter", () -> db.count("dead_letters") >= 6);
    stream.job().checkpoint();

    assertThat(db.table("target")).eventuallyHasRows(row(1, 1), row(8, 8));
    assertThat(db.query("SELECT DISTINCT writer, topic, kafka_partition FROM dead_letters"))
        .hasRows(row("sql source", topic.name(), 0));
    assertThat(db.query("SELECT kafka_offset, LEFT(reason, 22) FROM dead_letters"))
        .hasRows(
            row(1, "the message is not val"),
            row(2, "n INT: '1.9' is not a "),
            row(3, "n INT: 'x' is not a nu"),
            row(4, "id: no value, and the "),
            row(5, "the message has no eve"),
            row(13, "the message is not val"));
    Await.until("the group", () -> topic.committed("flink-mysql.sql-source") == 14);

    long restarts = stream.job().restarts();
    topic.recreate();
    topic.send(20, i -> "{\"id\": " + (100 + i) + at);

    assertThat(stream.job().awaitFailure()).hasStackTraceContaining("--kafka.new-topic");
    assertThatThrownBy(stream.end()::join).hasMessageContaining("is another topic");
    assertThat(stream.job().restarts()).isEqualTo(restarts);
    assertThat(db.count("target")).isEqualTo(2);
  }

  @Test
  void aChangeThatCannotBeReadStopsTheStreamAtItsPosition() {
    topic.send(
        "{\"op\": \"c\", \"after\": {\"id\": 1, \"n\": 1}}",
        "{\"op\": \"c\", \"after\": {\"id\": 2, \"n\": 1.9}}");
    String options = "'connector' = 'kafka', 'format' = 'debezium-json'";

    assertThat(scripts.failure(script("id INT, n INT", options, COPY)))
        .contains("offset 1 of partition 0 of '" + topic.name(), "after.n INT: '1.9'")
        .contains("'debezium-json.ignore-parse-errors'");
    assertThat(flink.jobs().get(0).restarts()).isZero();
  }

  @Test
  void retentionStopsAStatementUnlessItMayGoOn() {
    topic.send(4, i -> "{\"id\": " + i + "}");
    topic.removeBefore(0, 3);
    String options =
        JSON
            + BOUNDED
            + ", 'properties.auto.offset.reset' = 'earliest', 'scan.startup.mode' = 'specific-offsets'"
            + ", 'scan.startup.specific-offsets' = 'partition:0,offset:1'";
    String script = script("id INT, n INT", options, COPY);

    assertThat(scripts.failure(script)).contains("2 messages of partition 0");
    assertThat(flink.jobs().get(0).restarts()).isZero();

    scripts.run(script, "--kafka.skip-missing");
    assertThat(db.table("target")).hasRows(row(3, null));
  }

  @Test
  void withoutMySqlABadMessageStopsAScriptThatDoesNotAskToSkipIt() {
    topic.send("{\"id\": 1}", "{\"id\": 1.5}", "not JSON", "{\"id\": 2, \"n\": \"x\"}");
    String query = "SELECT * FROM source";

    assertThatThrownBy(() -> withoutMySql(table("id INT, n INT", JSON + BOUNDED) + query))
        .isInstanceOf(Fatal.class)
        .hasMessageContainingAll("offset 1 of partition 0", "--mysql.url");

    String skipping = JSON + BOUNDED + ", 'json.ignore-parse-errors' = 'true'";
    assertThat(Scripts.rows(withoutMySql(table("id INT, n INT", skipping) + query)))
        .containsExactly(row("1", null));
  }

  private String withoutMySql(String script) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    List<String> args = List.of("--file", Scripts.file(script).toString());
    flink
        .job()
        .run(() -> SqlJob.run(SqlJob.COMMAND.parse(args), new PrintStream(out, true, UTF_8)));
    return out.toString(UTF_8);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aBadMessageLeavesNoKeyBehindAndOneWithoutAKeyIsNotDropped() {
    topic.sendKeyed("{\"k_id\": 0, \"id\": 1}", "{\"n\": 99999999999}");
    topic.sendKeyed("{\"id\": 2}", "{\"n\": 2}");
    topic.sendKeyed("{\"id\": 3.5}", "{\"n\": 3}");
    topic.send("{\"n\": 4}");
    String options =
        "'connector' = 'kafka', 'key.format' = 'json', 'key.fields' = 'k_id', 'key.fields-prefix' = 'k_', "
            + "'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY'"
            + BOUNDED;

    scripts.run(
        script(
            "k_id INT, n INT, o BIGINT METADATA FROM 'offset' VIRTUAL",
            options,
            "INSERT INTO target SELECT k_id, n + o FROM source"));

    assertThat(db.table("target")).hasRows(row(2, 3));
    assertThat(
            db.query(
                "SELECT kafka_offset, LEFT(reason, 12), message_key IS NULL FROM dead_letters"))
        .hasRows(row(0, "n INT: '9999", 0), row(2, "in its key: ", 0), row(3, "the message ", 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anUpsertTableAppliesTombstonesAndStopsAtABadValue() {
    topic.sendKeyed("{\"id\": 1}", "{\"id\": 1, \"n\": 1}");
    topic.sendKeyed("{\"id\": 2}", "{\"id\": 2, \"n\": 2}");
    topic.sendKeyed("{\"id\": 1}", null);
    String options = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'";
    String columns = "id INT, n INT, PRIMARY KEY (id) NOT ENFORCED";
    Scripts.Started stream = scripts.start(Scripts.file(script(columns, options, COPY)));
    assertThat(db.table("target")).eventuallyHasRows(row(2, 2));

    topic.sendKeyed("{\"id\": 2}", "{");

    assertThat(stream.job().awaitFailure()).hasStackTraceContaining("offset 3 of partition 0");
    assertThat(stream.job().restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aCastThatFailsStopsABoundedInsertAtItsMessage() {
    topic.send("{\"id\": 1, \"text\": \"one\"}");

    assertThat(
            scripts.failure(
                script("id INT, text STRING, n AS CAST(text AS INT)", JSON + BOUNDED, COPY)))
        .contains("offset 0 of partition 0", "TRY_CAST");
    assertThat(flink.jobs().get(0).restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aPatternAndAnotherFormatGetTheSameCare() {
    topic.send("1,1", "2,two", "3,3");
    String script =
        script("id INT, n INT", "'connector' = 'kafka', 'format' = 'csv'" + BOUNDED, COPY)
            .replace("'topic' = '" + topic.name(), "'topic-pattern' = '" + topic.name() + ".*");

    scripts.run(script);
    scripts.run(script);

    assertThat(db.table("target")).hasRows(row(1, 1), row(3, 3));
    assertThat(db.query("SELECT kafka_offset FROM dead_letters")).hasRows(row(1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aResumedUpsertTableStopsAtADroppedTombstone() {
    topic.compact(Duration.ofSeconds(1));
    topic.sendKeyed("{\"id\": 1}", "{\"id\": 1, \"n\": 1}");
    String options = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'";
    String script = script("id INT, n INT, PRIMARY KEY (id) NOT ENFORCED", options, COPY);
    Scripts.Started stream = scripts.start(Scripts.file(script));
    assertThat(db.table("target")).eventuallyHasRows(row(1, 1));
    String restore = "-Dexecution.state-recovery.path=" + stream.job().stopWithSavepoint();
    stream.end().join();
    topic.sendKeyed("{\"id\": 1}", null);
    topic.awaitCompacted(1, "{\"id\": 0}");
    topic.sendKeyed("{\"id\": 2}", "{\"id\": 2, \"n\": 2}");

    assertThat(scripts.start(Scripts.file(script), restore).job().awaitFailure())
        .hasStackTraceContaining("delete.retention.ms");

    scripts.start(Scripts.file(script), restore, "--kafka.skip-missing");
    assertThat(db.table("target")).eventuallyHasRows(row(1, 1), row(2, 2));
  }

  @Test
  void aKafkaSinkIsExactlyOnceWithTheAdvisedOptions(Topic shared, @Partitions(1) Topic copy) {
    topic.send("{\"id\": 1}");
    String login =
        login(topic.server().saslProperties())
            .replace("org.apache.kafka.", "org.apache.flink.kafka.shaded.org.apache.kafka.");
    assertThat(scripts.refusal(copyTo(copy, login)))
        .contains("'sink.delivery-guarantee' = 'exactly-once'", "'sink.transactional-id-prefix'");

    Scripts.Started stream = scripts.start(Scripts.file(copyTo(copy, login + EXACTLY_ONCE)));
    Await.until("the first row", () -> copy.read().size() == 1);
    assertThat(stream.job().restarts()).isZero();
    topic.send("{\"id\": 2}");
    flink.killTaskManager();
    stream.job().awaitRestarts(1);
    topic.send("{\"id\": 3}");

    Await.untilAsserted(
        () ->
            assertThat(copy.read())
                .map(record -> new String(record.value(), UTF_8))
                .containsExactly("{\"id\":1}", "{\"id\":2}", "{\"id\":3}"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aKafkaSinkThatCouldNeverCommitIsRefused(Topic shared, @Partitions(1) Topic copy) {
    topic.send("{\"id\": 1}");
    String job = login(topic.server().saslProperties()) + EXACTLY_ONCE;
    String timeout = job + ", 'properties.transaction.timeout.ms' = ";
    assertThat(scripts.refusal(copyTo(copy, timeout + "'3600000'")))
        .contains("transaction.max.timeout.ms");
    String everyMinute = "SET 'execution.checkpointing.interval' = '1 min';";
    assertThat(scripts.refusal(everyMinute + copyTo(copy, timeout + "'60000'")))
        .contains("checkpoint interval");

    String guest = login(topic.server().guestProperties());
    copy.allowGuest(AclOperation.DESCRIBE);
    assertThat(scripts.refusal(copyTo(copy, guest + EXACTLY_ONCE)))
        .contains("topic '" + copy.name(), "WRITE");
    assertThat(scripts.refusal(copyTo(copy, guest))).contains("topic '" + copy.name(), "WRITE");
    copy.allowGuest(AclOperation.WRITE);
    assertThat(scripts.refusal(copyTo(copy, guest + EXACTLY_ONCE))).contains("transactional id");

    scripts.start(Scripts.file(copyTo(copy, guest)), "--accept-duplicates");
    Await.until("the row", () -> copy.read().size() == 1);
  }

  private String copyTo(Topic copy, String options) {
    return table("id INT", JSON)
        + "CREATE TABLE copied (id INT) WITH (%s, 'topic' = '%s'%s);"
            .formatted(JSON, copy.name(), options)
        + "INSERT INTO copied SELECT id FROM source";
  }

  private String login(Map<String, String> properties) {
    return ", 'properties.bootstrap.servers' = '%s'"
            .formatted(topic.server().saslBootstrapServers())
        + properties.entrySet().stream()
            .map(entry -> ", 'properties.%s' = '%s'".formatted(entry.getKey(), entry.getValue()))
            .collect(Collectors.joining());
  }

  @Test
  @Tag(Tags.FAULTS)
  void theLoginModuleMayComeFromAddJar(
      Topic shared, @Partitions(1) Topic copy, @TempDir Path folder) throws IOException {
    String plain = "org.apache.kafka.common.security.plain.PlainLoginModule";
    Path source =
        Files.writeString(folder.resolve("Own.java"), "public class Own extends " + plain + " {}");
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", source.toString()))
        .isZero();
    Path jar = folder.resolve("own.jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry("Own.class"));
      Files.copy(folder.resolve("Own.class"), out);
    }
    String login = login(topic.server().saslProperties()).replace(plain, "Own");
    String script =
        """
        ADD JAR '%s';
        CREATE TABLE source (id INT) WITH (%s, 'topic' = '%s'%s);
        CREATE TABLE copied (id INT) WITH (%2$s, 'topic' = '%s'%4$s%s);
        INSERT INTO copied SELECT id FROM source;"""
            .formatted(jar, JSON, topic.name(), login, copy.name(), EXACTLY_ONCE);
    topic.send("{\"id\": 1}");

    try (ChildProcess run =
        ChildProcess.java(SqlJob.class)
            .args(
                "--file",
                Scripts.file(script).toString(),
                "--state.dir",
                folder.resolve("state").toString())
            .args("-Dexecution.checkpointing.interval=300ms")
            .start()) {
      run.await("the row", () -> copy.read().size() == 1);
    }
  }

  @Test
  void aMissingTopicIsRefused() {
    String script = script("id INT, n INT", JSON, COPY).replace(topic.name(), "absent");

    assertThat(scripts.refusal(script)).contains("has no topic 'absent'");
  }
}
