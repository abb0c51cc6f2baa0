package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A changelog of users. A message is {@code +NAME EMAIL} or {@code -NAME}. */
@FlinkMySqlTest
class ChangesIT {
  private Database db;
  private Topic topic;
  private Flink flink;
  private Upsert upsert;

  @BeforeEach
  void createTables(Database db, @Partitions(1) Topic topic, Flink flink) {
    this.db = db.grant(Scenario.PRIVILEGES);
    this.topic = topic;
    this.flink = flink;
    db.execute(
        """
        CREATE TABLE users (
          id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) NOT NULL UNIQUE,
          email VARCHAR(9) NOT NULL, note VARCHAR(9))
        """,
        "CREATE TABLE posts (user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE)",
        "INSERT INTO users VALUES (1, 'ann', 'a', 'kept'), (2, 'bob', 'b', 'kept')",
        "INSERT INTO posts VALUES (1), (2)");
  }

  /** With a version column every change is staged, and otherwise only the last of each key. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aKeyThatComesBackBeforeTheCheckpointIsUpdatedInPlace(boolean versioned) {
    upsert = versioned ? new Upsert(List.of(), "email") : null;
    topic.send("-ann", "-bob");
    topic.send(12_000, i -> (i % 2 == 0 ? "+" : "-") + "guest x");
    topic.send("+ann new");
    RunningJob job = start(flink.job().manualCheckpoints().parallelism(1));
    OneTable.awaitRead(job, 12_003);
    assertThat(db.count("sink_staging"))
        .as("batches before ann's return")
        .isEqualTo(versioned ? 1 : 0);

    job.stopWithSavepoint();

    assertThat(db.table("users")).hasRows(row(1, "ann", "new", "kept"));
    assertThat(db.table("posts")).hasRows(row(1));
  }

  @Test
  void uniqueValuesPassBetweenRows() {
    db.execute(
        "ALTER TABLE users ADD UNIQUE (email)", "INSERT INTO users VALUES (3, 'cy', 'c', '')");
    topic.send("+ann b", "+bob a", "+dee c", "-cy");
    RunningJob job = start(flink.job().manualCheckpoints());
    OneTable.awaitRead(job, 4);

    job.stopWithSavepoint();

    assertThat(db.query("SELECT name, email, note FROM users"))
        .hasRows(row("ann", "b", "kept"), row("bob", "a", "kept"), row("dee", "c", null));
    assertThat(db.count("posts")).isEqualTo(2);
  }

  /** Each run leaves its changes staged, for a successor with another number of subtasks. */
  @Test
  void changesOfAKeyKeepTheirOrderThroughRescales() {
    Random random = new Random(1);
    Map<String, String> model = new TreeMap<>(Map.of("ann", "a", "bob", "b"));
    Flink.JobBuilder settings = flink.job();
    for (int parallelism : List.of(2, 3, 1)) {
      for (int i = 0; i < 60; i++) {
        String name = "user" + random.nextInt(20);
        String email = random.nextInt(3) == 0 ? null : parallelism + "-" + i;
        topic.send(email == null ? "-" + name : "+" + name + " " + email);
        model.compute(name, (key, old) -> email);
      }
      RunningJob job = start(settings.manualCheckpoints().parallelism(parallelism));
      OneTable.awaitRead(job, 60);
      settings = flink.job().restore(job.savepoint());
      job.cancel();
    }

    start(settings).stopWithSavepoint();

    assertThat(db.query("SELECT name, email FROM users"))
        .hasRows(model.entrySet().stream().map(e -> row(e.getKey(), e.getValue())).toList());
  }

  @Test
  void aChangeThatMySqlRejectsStopsTheJobAndIsAppliedOnceTheTableIsMended() {
    db.execute("ALTER TABLE users ADD CONSTRAINT polite CHECK (email <> 'rude')");
    topic.send("-bob", "+ann rude");
    RunningJob job = start(flink.job().manualCheckpoints().parallelism(1));
    OneTable.awaitRead(job, 2);

    String checkpoint = job.checkpoint();

    assertThat(job.awaitFailure()).hasMessageContainingAll("cannot be applied", "polite");
    assertThat(db.count("users")).isEqualTo(2);
    db.execute("ALTER TABLE users DROP CHECK polite");
    start(flink.job().restore(checkpoint)).stopWithSavepoint();
    assertThat(db.query("SELECT name, email FROM users")).hasRows(row("ann", "rude"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aChangeThatDoesNotFitStopsTheJob() {
    topic.send("+ann much-too-long");

    assertThat(start(flink.job()).awaitFailure())
        .rootCause()
        .hasMessageContainingAll("cannot be applied", "is too long");
  }

  @Test
  @Tag(Tags.FAULTS)
  void stagedDeletesStopASinkThatNowAppendsAndAreAppliedByTheSinkAsItWas() {
    topic.send("-bob", "+ann new");
    RunningJob job = start(flink.job().manualCheckpoints().parallelism(1));
    OneTable.awaitRead(job, 2);
    String savepoint = job.savepoint();
    job.cancel();

    RunningJob appending = start(flink.job().restore(savepoint), sink -> sink);

    assertThat(appending.awaitFailure()).hasMessageContaining("Resume the job as it was");
    String stopped = start(flink.job().restore(savepoint)).stopWithSavepoint();
    topic.send("+cy c");
    start(flink.job().restore(stopped), sink -> sink);
    assertThat(db.query("SELECT name, email FROM users"))
        .eventuallyHasRows(row("ann", "new"), row("cy", "c"));
  }

  /** This limit ends a transaction as that of Group Replication does, and needs no group. */
  @Test
  void aBacklogPassesInTransactionsThatTheServerAccepts() {
    db.setGlobal("max_binlog_cache_size", 600_000);
    topic.send(60_000, i -> "+u" + i + " x");
    RunningJob job = start(flink.job().manualCheckpoints().parallelism(1));
    OneTable.awaitRead(job, 60_000);

    job.stopWithSavepoint();

    assertThat(db.count("users")).isEqualTo(60_002);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTransactionThatCannotBeSplitStopsTheJobAndNamesTheVariable() {
    db.setGlobal("max_binlog_cache_size", 65_536);
    topic.send(9_000, i -> "+u" + i + " x");
    RunningJob job = start(flink.job().manualCheckpoints().parallelism(1));
    OneTable.awaitRead(job, 9_000);
    String checkpoint = job.checkpoint();

    assertThat(job.awaitFailure()).hasMessageContaining("Raise max_binlog_cache_size");

    db.setGlobal("max_binlog_cache_size", 1 << 30);
    start(flink.job().restore(checkpoint)).stopWithSavepoint();
    assertThat(db.count("users")).isEqualTo(9_002);
  }

  @Test
  void aKeyThatTheTableLacksIsRefused() {
    db.execute("ALTER TABLE users ADD UNIQUE (email(3))");
    SinkBuilder<Message> sink = MySqlSink.builder("users", target(), ChangesIT::values);

    assertThatThrownBy(() -> sink.changes(List.of("email"), null))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("ADD UNIQUE (`email`)");
  }

  private RunningJob start(Flink.JobBuilder settings) {
    return start(
        settings,
        sink -> sink.changes(List.of("name"), message -> message.value()[0] == '-').upsert(upsert));
  }

  private RunningJob start(Flink.JobBuilder settings, UnaryOperator<SinkBuilder<Message>> setUp) {
    KafkaTopic kafka =
        KafkaTopic.require(ExactlyOnceJob.JOB.command().parse(List.of(topic.args())));
    return settings.start(
        env ->
            setUp
                .apply(MySqlSink.builder("users", target(), ChangesIT::values))
                .attachTo(kafka.read(env).keyBy(message -> values(message)[0], Types.STRING)));
  }

  private Target target() {
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    return Target.require(mysql, "users", List.of("name", "email"));
  }

  private static String[] values(Message message) {
    return Arrays.copyOf(new String(message.value(), UTF_8).substring(1).split(" "), 2);
  }
}
