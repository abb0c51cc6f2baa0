package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What --rebuild does to a stream's targets, and what a fault in the middle of it leaves. */
@FlinkMySqlTest
class RebuildIT {
  private static final String REBUILD = "--rebuild";
  private static final String TOTALS = "INSERT INTO totals SELECT k, SUM(v) FROM src GROUP BY k;";
  private static final String LOG = "INSERT INTO log (k, v) SELECT k, v FROM src;";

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
                """
                CREATE TABLE totals (k VARCHAR(9) PRIMARY KEY, total BIGINT);
                CREATE TABLE notes (k VARCHAR(9), FOREIGN KEY (k) REFERENCES totals (k) ON DELETE CASCADE ON UPDATE CASCADE);
                CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9) NOT NULL, v TINYINT)""");
    scripts = new Scripts(flink, db);
    src = new OneTopic(scripts, topic, "k STRING, v INT", "json", "");
  }

  private static String message(String key, int value) {
    return "{\"k\": \"%s\", \"v\": %s}".formatted(key, value);
  }

  /** Runs the statements on a = 1 + 2 and b = 10, and returns the option that resumes them. */
  private String firstRun(String statements) {
    RunningJob job = src.start(statements).job();
    src.commit(job, message("a", 1), message("a", 2), message("b", 10));
    return OneTopic.from(job.stopWithSavepoint());
  }

  private long rebuildsOf(String table) {
    return db.query(
            "SELECT IFNULL(MAX(epoch), 0) FROM sink_markers WHERE subtask = -1 AND sink LIKE ?",
            "% -> " + table)
        .number();
  }

  @Test
  void onlyAnEditedInsertIsRebuiltAndOnlyOnce() {
    String state = firstRun(TOTALS + LOG);
    db.execute("INSERT INTO notes VALUES ('a'), ('b'); INSERT INTO log (k) VALUES ('by hand')");
    String edited =
        TOTALS.replace("SUM(v)", "SUM(v) * 10").replace(";", " HAVING SUM(v) > 9;") + LOG;
    src.send(message("c", 20));

    RunningJob job = src.start(edited, state, REBUILD).job();
    assertThat(db.table("totals")).eventuallyHasRows(row("b", 100), row("c", 200));
    assertThat(db.table("notes")).hasRows(row("b"));
    topic.send(message("a", 7));
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 100), row("b", 100), row("c", 200));
    assertThat(db.query("SELECT COUNT(*), SUM(v) FROM log")).eventuallyHasRows(row(6, 40));
    long rebuilt = rebuildsOf("totals");

    // A second rebuild would be refused, as the messages are gone.
    state = OneTopic.from(job.stopWithSavepoint());
    topic.removeAll();
    src.start(edited, state, REBUILD, "-Dparallelism.default=3");
    topic.send(message("b", 1));
    assertThat(db.table("totals")).eventuallyHasRows(row("a", 100), row("b", 110), row("c", 200));
    assertThat(rebuildsOf("totals")).isEqualTo(rebuilt).isPositive();
    assertThat(rebuildsOf("log")).isZero();
  }

  /** A reader cannot pass the messages of an open transaction, so the stream cannot catch up. */
  @Test
  void theOldTableStaysUntilTheStreamHasCaughtUpAlsoThroughFailures() {
    firstRun(TOTALS + LOG);
    String edited = TOTALS.replace("SUM(v)", "-SUM(v)") + LOG;
    topic.sendCommittedAfter(
        () -> {
          RunningJob first = src.start(edited, REBUILD).job();
          awaitRebuildsWaiting(first);
          assertThat(scripts.refusal(src.script(edited), REBUILD)).contains("is running");
          first.cancel();
          assertThat(scripts.refusal(src.script(edited))).contains("has not finished", REBUILD);

          RunningJob second = src.start(edited, REBUILD).job();
          awaitRebuildsWaiting(second);
          flink.killTaskManager();
          second.awaitRestarts(1);
          awaitRebuildsWaiting(second);
        },
        message("c", 5));
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3), row("b", -10), row("c", -5));

    RunningJob job = flink.jobs().get(flink.jobs().size() - 1);
    job.awaitCheckpoint();
    long restarts = job.restarts();
    flink.killTaskManager();
    job.awaitRestarts(restarts + 1);
    topic.send(message("c", 1));
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3), row("b", -10), row("c", -6));
    assertThat(db.query("SELECT COUNT(*), SUM(v) FROM log")).eventuallyHasRows(row(5, 19));
  }

  private void awaitRebuildsWaiting(RunningJob job) {
    job.awaitRunning();
    String locks =
        "SELECT COUNT(*) FROM performance_schema.metadata_locks JOIN performance_schema.threads ON thread_id = owner_thread_id"
            + " WHERE object_name LIKE '%-rebuild' AND processlist_db = DATABASE()";
    Await.until("both rebuilds", () -> db.query(locks).number() == 2);
    assertThatThrownBy(job::savepoint).hasStackTraceContaining("until it has caught up");
    assertThat(job.completedCheckpoints()).isZero();
    assertThat(db.table("totals")).hasRows(row("a", 3), row("b", 10));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLogKeepsItsRowsAndHasEachDeadLetterOnce() {
    src.send(message("a", 1), message("too large", 999), "{\"v\": 3}");
    String log =
        "CREATE TEMPORARY TABLE target (k STRING, v INT) %s; INSERT INTO target SELECT * FROM src"
            .formatted(Scripts.jdbc("log"));
    String state = firstRun(log);
    db.execute(
        "DELETE FROM log WHERE v = 2",
        "INSERT INTO log (k, v) SELECT k, v FROM log WHERE v = 10",
        "INSERT INTO log (k, v) VALUES ('by hand', 0)");
    List<String> ids = db.query("SELECT id FROM log WHERE v = 1 ORDER BY id").column();

    // Nothing has changed but that the option is new, so everything is rebuilt.
    RunningJob job = src.start(log, state, REBUILD).job();
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(1), row(2), row(10));
    assertThat(db.query("SELECT id FROM log WHERE v = 1 ORDER BY id").column()).isEqualTo(ids);
    assertThat(db.query("SELECT CAST(message AS CHAR) FROM dead_letters"))
        .hasRows(row("{\"k\":\"too large\",\"v\":999}"), row("{\"k\":null,\"v\":3}"));

    job.awaitCheckpoint();
    state = OneTopic.from(job.stopWithSavepoint());
    assertThat(scripts.refusal(src.script(log))).contains("holds rows of this stream");
    job = src.start(log.replace("FROM src", "FROM src WHERE v = 10"), state, REBUILD).job();
    assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(10));
    assertThat(db.count("dead_letters")).isZero();

    job.cancel();
    src.start(log.replace("FROM src", "FROM src WHERE v < 0"), REBUILD, "--fresh");
    assertThat(db.table("log")).eventuallyHasRows();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aChangelogLeavesNoDeletedRowAndNoRenamedGroup() {
    src = new OneTopic(scripts, topic, "k STRING, v INT", "debezium-json", "");
    String event = "{'op': '%s', 'before': %s, 'after': %s}";
    db.execute(
        "INSERT INTO totals VALUES ('alice', 1), ('gone', 2); INSERT INTO notes VALUES ('alice')");
    for (String change :
        List.of(
            event.formatted("c", null, message("alice", 1)),
            event.formatted("c", null, message("gone", 2)),
            event.formatted("u", message("alice", 1), message("ALICE", 5)),
            event.formatted("d", message("gone", 2), null))) {
      topic.sendTo(0, change.replace('\'', '"'));
    }
    src.start(TOTALS, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("ALICE", 5));
    assertThat(db.count("notes")).isOne();
  }

  /** The last window closes only when the other partitions have been quiet for their timeout. */
  @Test
  @Tag(Tags.FAULTS)
  void theNewTableHasTheWindowsAndLookupsOfTheOldOne() {
    db.execute(
        """
        CREATE TABLE base (k VARCHAR(9) PRIMARY KEY, name VARCHAR(9)); INSERT INTO base VALUES ('a', 'slow');
        CREATE VIEW names AS SELECT * FROM base WHERE NOT SLEEP(3);
        INSERT INTO totals VALUES ('slow', 0), ('window', 0); INSERT INTO notes VALUES ('slow'), ('window');
        CREATE TABLE windows LIKE totals; INSERT INTO windows VALUES ('a', 0);
        CREATE TABLE more_notes (k VARCHAR(9), FOREIGN KEY (k) REFERENCES windows (k) ON DELETE CASCADE);
        INSERT INTO more_notes VALUES ('a')""");
    src =
        new OneTopic(
            scripts,
            topic,
            "k STRING, v INT, p AS PROCTIME(), t AS TO_TIMESTAMP_LTZ(v, 0), WATERMARK FOR t AS t",
            "json",
            ", 'scan.watermark.idle-timeout' = '1 s'");
    topic.sendTo(0, message("a", 1), message("b", 100));

    RunningJob job =
        src.start(
                "INSERT INTO totals SELECT name, v FROM src JOIN names FOR SYSTEM_TIME AS OF p ON src.k = names.k",
                REBUILD)
            .job();
    assertThat(db.table("totals")).eventuallyHasRows(row("slow", 1));
    assertThat(db.table("notes")).hasRows(row("slow"));
    job.cancel();

    src.start(
        "INSERT INTO windows SELECT k, SUM(v) FROM TUMBLE(TABLE src, DESCRIPTOR(t), INTERVAL '1' MINUTE) GROUP BY k, window_start, window_end",
        REBUILD);
    assertThat(db.table("windows")).eventuallyHasRows(row("a", 1));
    assertThat(db.count("more_notes")).isOne();
  }

  /** This backup has the bookkeeping of the new run, but still the rows of the old one. */
  @Test
  @Tag(Tags.FAULTS)
  void aBackupFromTheMiddleOfARebuildIsNoticed() throws SQLException {
    firstRun(TOTALS);
    String edited = TOTALS.replace("SUM(v)", "-SUM(v)");
    Backup backup;
    RunningJob job;
    try (Connection holder = db.connect();
        Statement statement = holder.createStatement()) {
      holder.setAutoCommit(false);
      statement.execute("SELECT * FROM totals FOR SHARE");
      job = src.start(edited, REBUILD).job();
      String waiting =
          "SELECT COUNT(*) FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'";
      Await.until("the replacement", () -> db.query(waiting).number() > 0);
      backup = Backup.of(db, "totals");
    }
    job.awaitCheckpoint();
    String state = OneTopic.from(job.stopWithSavepoint());
    backup.restore();

    Scripts.Started stopped = src.start(edited, state);
    assertThatThrownBy(() -> stopped.end().get(1, TimeUnit.MINUTES))
        .hasMessageContainingAll("gone back in time", REBUILD);
    src.start(edited, state, REBUILD);
    assertThat(db.table("totals")).eventuallyHasRows(row("a", -3), row("b", -10));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aResultThatDoesNotFitStopsTheRebuildAndLeavesTheOldRows() {
    firstRun(TOTALS);
    String edited = TOTALS.replace("SELECT k", "SELECT REPEAT(k, 10)");
    Scripts.Started stopped = src.start(edited, REBUILD);
    assertThatThrownBy(() -> stopped.end().get(1, TimeUnit.MINUTES))
        .hasMessageContainingAll("totals cannot store a result", "Its old rows stay");
    assertThat(db.table("totals")).hasRows(row("a", 3), row("b", 10));

    db.execute("DROP TABLE notes; ALTER TABLE totals MODIFY k VARCHAR(10)");
    src.start(edited, REBUILD);
    assertThat(db.query("SELECT LENGTH(k), total FROM totals"))
        .eventuallyHasRows(row(10, 3), row(10, 10));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRowThatAConstraintRejectsIsADeadLetterInARebuildToo() {
    db.execute("ALTER TABLE log ADD CHECK (v < 10)");
    String state = firstRun(LOG);
    db.execute("DELETE FROM log WHERE v = 2");

    src.start(LOG, state, REBUILD).job().awaitCheckpoint();
    assertThat(db.query("SELECT v FROM log")).hasRows(row(1), row(2));
    assertThat(db.query("SELECT CAST(message AS CHAR) FROM dead_letters"))
        .hasRows(row("{\"k\":\"b\",\"v\":10}"));
  }

  /** Flink keeps no state of an operator that has finished, and restores no half-finished chain. */
  @Test
  @Tag(Tags.FAULTS)
  void aStatementSetWithAFinishedInsertGoesOnWithAndWithoutTheOption() {
    String set =
        "EXECUTE STATEMENT SET BEGIN %s INSERT INTO log (k, v) VALUES ('x', 1); END;"
            .formatted(TOTALS);
    RunningJob job = src.start(set, REBUILD).job();
    src.commit(job, message("a", 1));
    long rebuilt = rebuildsOf("totals");

    job = src.start(set, OneTopic.from(job.stopWithSavepoint())).job();
    src.commit(job, message("a", 2));
    job = src.start(set, OneTopic.from(job.stopWithSavepoint()), REBUILD).job();
    src.commit(job, message("a", 3));
    assertThat(rebuildsOf("totals")).isGreaterThan(rebuilt);
    rebuilt = rebuildsOf("totals");

    job = src.start(set, OneTopic.from(job.stopWithSavepoint()), REBUILD).job();
    src.commit(job, message("a", 4));
    assertThat(rebuildsOf("totals")).isEqualTo(rebuilt);
    assertThat(db.table("totals")).hasRows(row("a", 10));
    assertThat(db.count("log")).isOne();
  }

  /** Flink does not fail over to a savepoint, so the job replaces the log a second time. */
  @Test
  @Tag(Tags.FAULTS)
  void aSavepointFromBeforeASecondReplacementIsOutdated() {
    src.send(message("a", 1));
    RunningJob job = src.start(LOG, REBUILD, "-Dexecution.checkpointing.interval=10000d").job();
    AtomicReference<String> savepoint = new AtomicReference<>();
    Await.untilAsserted(
        () -> assertThatCode(() -> savepoint.set(job.savepoint())).doesNotThrowAnyException());
    src.send(message("b", 2));
    flink.killTaskManager();
    job.awaitRestarts(1);
    job.checkpoint();
    job.cancel();

    Scripts.Started restored = src.start(LOG, OneTopic.from(savepoint.get()));
    assertThatThrownBy(() -> restored.end().get(1, TimeUnit.MINUTES))
        .hasMessageContainingAll("newer than the restored checkpoint", REBUILD);
  }

  @Test
  @Tag(Tags.DIST)
  void itWorksUnderFlinkRun() {
    src.send(message("a", 1), message("b", 10));
    String[] first = db.args("--file", src.script(TOTALS + LOG).toString());
    String edited = src.script(TOTALS.replace("SUM(v)", "-SUM(v)") + LOG).toString();
    try (FlinkCluster cluster = FlinkCluster.startDistribution()) {
      String savepoint;
      try (ChildProcess client = cluster.run(first)) {
        client.awaitLine("runs until it is stopped");
        assertThat(db.table("totals")).eventuallyHasRows(row("a", 1), row("b", 10));
        savepoint = cluster.job().stopWithSavepoint();
        client.awaitSuccess();
      }
      try (ChildProcess client = cluster.restore(savepoint, db.args("--file", edited, REBUILD))) {
        client.awaitLine("Rebuilding totals");
        assertThat(db.table("totals")).eventuallyHasRows(row("a", -1), row("b", -10));
        src.send(message("a", 2));
        assertThat(db.table("totals")).eventuallyHasRows(row("a", -3), row("b", -10));
        assertThat(db.query("SELECT v FROM log")).eventuallyHasRows(row(1), row(2), row(10));
        assertThat(rebuildsOf("log")).isZero();
      }
    }
  }
}
