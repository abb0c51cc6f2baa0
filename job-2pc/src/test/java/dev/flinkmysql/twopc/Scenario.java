package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static dev.flinkmysql.twopc.BothProtocols.TABLES;
import static dev.flinkmysql.twopc.BothProtocols.XA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Sends numbered messages to {@link BothProtocols}, and checks that each arrives once. */
final class Scenario {
  /** The privileges that the README lists. */
  static final String PRIVILEGES = "CREATE, SELECT, INSERT, UPDATE, DELETE";

  /** Both subtasks get more than a statement's worth, and so open a branch before any barrier. */
  static final int ENOUGH_TO_OPEN_BRANCHES = 2_400;

  private static final int BROKEN_EVERY = 100;

  final Database db;
  final Gate gate;
  private final Topic topic;
  private boolean keepsPositions = true;
  private int sent;

  Scenario(Database db, Topic topic, Path gateFolder) {
    this.db = grant(db);
    this.topic = topic;
    this.gate = new Gate(gateFolder);
    TABLES.forEach(table -> db.execute("CREATE TABLE " + table + " (id INT NOT NULL)"));
  }

  static Database grant(Database db) {
    return db.grant(PRIVILEGES).grantGlobal("XA_RECOVER_ADMIN");
  }

  String[] args(String... more) {
    return db.args(topic.args(more));
  }

  /** The sinks then take the topic for any other input. */
  Scenario withoutPositions() {
    keepsPositions = false;
    return this;
  }

  RunningJob start(Flink.JobBuilder settings, String... more) {
    return settings.start(env -> gate.attachTo(define(env, more)));
  }

  /** With no gate, each subtask is a failover region of its own. */
  RunningJob startInRegions(Flink.JobBuilder settings) {
    return settings.start(env -> define(env));
  }

  private DataStream<Message> define(StreamExecutionEnvironment env, String... more) {
    return keepsPositions
        ? BothProtocols.define(env, List.of(args(more)))
        : BothProtocols.defineWithoutPositions(env, List.of(args(more)));
  }

  /** One message in a hundred is broken, so that dead letters meet every fault too. */
  void send(int count) {
    int first = sent;
    sent += count;
    topic.send(count, i -> (first + i) % BROKEN_EVERY == 0 ? "#" + (first + i) : json(first + i));
  }

  private static String json(int id) {
    return "{\"id\": " + id + "}";
  }

  /**
   * Returns while both subtasks have a branch open, and have written its first batch. The markers
   * alone would not show that, because they are written first. Needs manual checkpoints.
   */
  void sendIntoOpenBranches(RunningJob job) {
    sendAndAwaitRead(job, ENOUGH_TO_OPEN_BRANCHES);
    Await.until("two open branches", () -> openBranches() == 2);
  }

  /** Each open branch holds one marker that is not committed. */
  long openBranches() {
    String markers = "SELECT COUNT(*) FROM sink_markers WHERE sink = '" + XA + "'";
    try (Connection connection = db.connect()) {
      connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
      return Sql.query(connection, markers, row -> row.getLong(1)).get(0)
          - db.query(markers).number();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns while the gate holds a checkpoint for which the writers have prepared rows. */
  void sendIntoHeldCheckpoint() throws IOException {
    gate.holdAfter(1);
    send(200);
    gate.awaitHolding();
    assertThat(db.server().preparedBranches()).isNotEmpty();
    assertThat(db.count("sink_staging")).isPositive();
  }

  /** Sends, and returns when the job has read it. Needs a job that has not restarted. */
  void sendAndAwaitRead(RunningJob job, int count) {
    job.awaitRunning();
    long before = job.metric("numRecordsSend");
    send(count);
    Await.until(
        "the writers to get the messages",
        () -> job.metric("numRecordsSend") == before + 2L * count);
  }

  /** Keeps every committer from committing until the connection is closed. */
  Connection blockCommits() throws SQLException {
    return blockCommits(0, 1);
  }

  Connection blockCommits(int... subtasks) throws SQLException {
    Connection root = db.connect();
    for (String table : TABLES) {
      for (int subtask : subtasks) {
        new SinkId(table, db.name()).committingLock(subtask).await(root);
      }
    }
    return root;
  }

  /** A committer waits only for a checkpoint that is complete. */
  void awaitBlockedCommit() {
    Await.until("a committer to wait", () -> !blockedCommits().isEmpty());
  }

  /** The ids of their connections. */
  List<String> blockedCommits() {
    return db.query(
            "SELECT id FROM information_schema.processlist WHERE user = ? AND state = 'User lock'",
            db.username())
        .column();
  }

  void restartKafka() {
    topic.server().restart();
  }

  void awaitStored() {
    Await.untilAsserted(this::assertEachStoredOnce);
  }

  /** Takes checkpoints until all is stored. For a job with manual checkpoints. */
  void checkpointUntilStored(RunningJob job) {
    Await.untilAsserted(
        () -> {
          job.checkpoint();
          assertEachStoredOnce();
        });
  }

  /** The end of every scenario: the job still works, stops cleanly, and has left exact tables. */
  void finish(Flink flink, RunningJob job) {
    send(100);
    checkpointUntilStored(job);
    job.stopWithSavepoint();
    assertSettled();
    assertThat(flink.taskManagerIsAlive()).isTrue();
  }

  void assertSettled() {
    assertEachStoredOnce();
    assertThat(db.server().preparedBranches()).isEmpty();
    assertThat(db.count("sink_staging")).isZero();
    assertThat(db.query("SELECT sink FROM sink_markers GROUP BY sink, subtask HAVING COUNT(*) > 1"))
        .hasRows();
  }

  void assertEachStoredOnce() {
    for (String table : TABLES) {
      assertThat(db.table(table))
          .hasRows(
              IntStream.range(0, sent)
                  .filter(i -> i % BROKEN_EVERY != 0)
                  .mapToObj(i -> row(i))
                  .toList());
      assertThat(
              db.query(
                  "SELECT REGEXP_SUBSTR(CAST(message AS CHAR), '#[0-9]+') FROM dead_letters WHERE writer = ?",
                  table))
          .hasRows(
              IntStream.range(0, sent)
                  .filter(i -> i % BROKEN_EVERY == 0)
                  .mapToObj(i -> row("#" + i))
                  .toList());
    }
  }
}
