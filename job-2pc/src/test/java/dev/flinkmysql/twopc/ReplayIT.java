package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code bin/run 2pc replay}. The column {@code note} is at first too short for some messages. */
@FlinkMySqlTest
class ReplayIT {
  private static final String WIDEN = "ALTER TABLE t MODIFY note VARCHAR(9)";

  private Database db;
  private Topic topic;
  private OneTable table;

  @BeforeEach
  void createTable(Database db, @Partitions(1) Topic topic, Flink flink) {
    this.db = db;
    this.topic = topic;
    table = OneTable.create(db, topic, flink, "id INT PRIMARY KEY, n INT, note VARCHAR(2)");
  }

  @Test
  void writesEachLetterOnceWithoutKafkaAndKeepsThoseThatStillFail() {
    topic.send(message(1, 0, "ok"), message(2, 0, "long"), message(3, 0, "far too long"), "{");
    topic.send(message(1, 0, "twin"));
    table.runToTheEnd();
    db.execute(WIDEN);

    ChildProcess replay =
        ChildProcess.java(ExactlyOnceJob.class)
            .args("replay")
            .args(db.args("--kafka.topic", topic.name(), "--target.table", "t"))
            .run()
            .awaitSuccess();

    assertThat(replay.stdout())
        .contains("offset 2: note varchar(9)", "Written: 1", "Kept, since they still fail: 3");
    assertThat(replay()).doesNotContain("Written");
    table.runToTheEnd();
    assertThat(db.query("SELECT id, note FROM t")).hasRows(row(1, "ok"), row(2, "long"));
    assertThat(db.query("SELECT kafka_offset, reason LIKE '%Duplicate%' FROM dead_letters"))
        .hasRows(row(2, 0), row(3, 0), row(4, 1));
  }

  @Test
  void anOlderMessageReplacesANewerRowOnlyOnRequest() {
    topic.send(message(1, 1, "older"), message(1, 2, "ok"));
    topic.send(message(2, 1, "first"), message(2, 2, "second"));
    table.runToTheEnd("--sink.mode=upsert");
    db.execute(WIDEN);

    assertThat(replay("--sink.mode=upsert"))
        .contains("offset 0: would replace a row that may be newer", "'ok' -> 'older'")
        .contains("--replay.overwrite");
    assertThat(db.table("t")).hasRows(row(1, 2, "ok"), row(2, 2, "second"));

    replay("--sink.mode=upsert", "--replay.overwrite");
    assertThat(db.table("t")).hasRows(row(1, 1, "older"), row(2, 2, "second"));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aVersionColumnDecidesByItself() {
    String[] versioned = {"--sink.mode=upsert", "--sink.version-column=n"};
    topic.send(message(1, 1, "older"), message(1, 2, "ok"));
    topic.send(message(2, 1, "ok"), message(2, 2, "newer"));
    table.runToTheEnd(versioned);
    db.execute(WIDEN);

    replay(versioned);

    assertThat(db.table("t")).hasRows(row(1, 2, "ok"), row(2, 2, "newer"));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void twoReplaysWhoseConnectionsAreCutAddToACounterOnce() throws SQLException {
    String[] counting = {"--sink.mode=upsert", "--sink.counters=n"};
    topic.send(250, i -> message(1, 1, "long"));
    table.runToTheEnd(counting);
    db.execute(WIDEN);

    List<CompletableFuture<String>> replays;
    try (Connection blocker = db.connect()) {
      blocker.setAutoCommit(false);
      Sql.query(
          blocker,
          "SELECT 1 FROM dead_letters WHERE writer = ? AND topic = ? AND kafka_partition = 0 AND kafka_offset = 150 FOR UPDATE",
          row -> true,
          topic.name() + ">t",
          topic.name());
      ExecutorService threads = Executors.newFixedThreadPool(2);
      replays =
          Stream.generate(() -> CompletableFuture.supplyAsync(() -> replay(counting), threads))
              .limit(2)
              .toList();
      threads.shutdown();
      assertThat(db.query("SELECT COUNT(*) FROM performance_schema.data_lock_waits"))
          .eventuallyHasRows(row(2));
      assertThat(db.killJobConnections()).isPositive();
    }
    replays.forEach(CompletableFuture::join);

    assertThat(db.table("t")).hasRows(row(1, 250, "long"));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void itTakesNewOptionsAndOnlyItsOwnSinksLetters() {
    assertThat(replay()).contains("nothing to replay");
    db.execute("ALTER TABLE t ADD at DATETIME");
    topic.send("{\"id\": 1, \"at\": 1767319200}");
    table.runToTheEnd("--sink.name=mine");

    assertThat(replay()).contains("has no dead letters", "Sink 'mine' has some");
    assertThat(replay("--sink.name=mine")).contains("pass --kafka.epoch-unit");
    replay("--sink.name=mine", "--kafka.epoch-unit=s");

    assertThat(db.query("SELECT at FROM t")).hasRows(row("2026-01-02 02:00:00"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anUpsertFillsNewColumnsLeavesForeignOnesAndUsesUpNoIds() {
    db.execute(
        """
        DROP TABLE t;
        CREATE TABLE t (serial INT AUTO_INCREMENT PRIMARY KEY, id INT UNIQUE, n INT, note VARCHAR(2))""");
    topic.send(message(1, 0, "ok"), "{\"id\": 1, \"n\": 1, \"note\": \"long\", \"extra\": 7}");
    topic.send(message(1, 2, "longer").replace("}", ", \"extra\": 8}"), message(2, 0, "long"));
    table.runToTheEnd("--sink.mode=upsert", "--target.columns=id,n,note");
    db.execute(
        "DROP TABLE IF EXISTS sink_columns",
        WIDEN + ", ADD extra INT, ADD mine INT, ALTER serial SET INVISIBLE",
        "UPDATE t SET mine = 5");

    replay("--sink.mode=upsert", "--replay.overwrite");

    assertThat(db.query("SELECT serial, id, n, note, extra, mine FROM t"))
        .hasRows(row(1, 1, 2, "longer", 8, 5), row(2, 2, 0, "long", null, null));
  }

  private String replay(String... options) {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    ExactlyOnceJob.replay(
        ExactlyOnceJob.JOB.command().parse(List.of(table.args(options))),
        new PrintStream(output, true, UTF_8));
    return output.toString(UTF_8);
  }

  private static String message(int id, int n, String note) {
    return "{\"id\": %s, \"n\": %s, \"note\": \"%s\"}".formatted(id, n, note);
  }
}
