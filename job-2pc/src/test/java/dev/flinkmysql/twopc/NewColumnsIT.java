package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A column is added under the job, and messages begin to have a field for it. */
@FlinkMySqlTest
class NewColumnsIT {
  private Database db;
  private Topic topic;
  private OneTable table;

  @BeforeEach
  void createTable(Database db, @Partitions(1) Topic topic, Flink flink) {
    this.db = db.grantGlobal("XA_RECOVER_ADMIN");
    this.topic = topic;
    table = OneTable.create(db, topic, flink, "id INT, amount DECIMAL(10, 4), at DATETIME(3)");
  }

  @Test
  void aNewColumnGetsTheValuesThatMessagesHaveForIt(@TempDir Path state) {
    topic.send("{\"id\": 1, \"couponCode\": \"too early\"}");
    try (ChildProcess job = table.startEmbedded(state)) {
      table.awaitIds(1);
      db.execute("ALTER TABLE t ADD coupon_code VARCHAR(9) FIRST");
      topic.send("{\"id\": 2}", "{\"id\": 3, \"couponCode\": \"SPRING\"}");

      assertThat(db.query("SELECT id, coupon_code FROM t"))
          .eventuallyHasRows(row(1, null), row(2, null), row(3, "SPRING"));
      assertThat(job.output()).doesNotContain("Starting again");
    }
    assertThat(db.count("dead_letters")).isZero();
  }

  @ParameterizedTest
  @CsvSource({"true, INT", "true, INT NOT NULL", "false, INT"})
  @Tag(Tags.FAULTS)
  void onAClusterANewColumnIsFilledWithNoRestart(boolean writeAhead, String type) {
    String protocol = "--sink.write-ahead=" + writeAhead;
    RunningJob job = table.startWithOneRow(protocol);
    db.execute("ALTER TABLE t ADD region " + type);
    topic.send("{\"id\": 2, \"region\": 5}");

    assertThat(db.query("SELECT id, IFNULL(region, 0) FROM t"))
        .eventuallyHasRows(row(1, 0), row(2, 5));
    assertThat(job.restarts()).isZero();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "region INT             | --target.columns=id,amount",
        "region INT AS (id + 1) | --sink.mode=append",
        "country INT            | --sink.mode=append"
      })
  @Tag(Tags.FAULTS)
  void aNewColumnThatNoFieldWouldFillStopsNothing(String column, String option) {
    RunningJob job = table.startWithOneRow(option);
    db.execute("ALTER TABLE t ADD " + column);
    topic.send("{\"id\": 2, \"region\": 5}");

    table.awaitIds(1, 2);
    assertThat(job.restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aMessageWithOnlyTheNewFieldIsNoDeadLetter() {
    RunningJob job = table.startWithOneRow();
    db.execute("ALTER TABLE t ADD region INT");
    topic.send("{\"region\": 5}");

    assertThat(db.query("SELECT id, region FROM t")).eventuallyHasRows(row(1, null), row(null, 5));
    assertThat(job.restarts()).isZero();
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aBadValueDoesNotMakeTheJobWaitForADefaultInstead() {
    RunningJob job = table.startWithOneRow();
    db.execute("ALTER TABLE t ADD region INT NOT NULL");
    topic.send("{\"id\": \"x\", \"region\": 5}");

    assertThat(db.query("SELECT reason FROM dead_letters"))
        .eventuallyHasRows(row("id int: 'x' is not a number"));
    assertThat(job.restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aColumnThatGetsItsNameWhileTheJobWaitsIsNoticed() {
    RunningJob job = table.startWithOneRow();
    db.execute("ALTER TABLE t ADD regoin INT NOT NULL");
    topic.send("{\"id\": 2, \"region\": 5}");
    OneTable.awaitRetries(job);

    db.execute("ALTER TABLE t CHANGE regoin region INT NOT NULL DEFAULT 0");

    assertThat(db.query("SELECT id, region FROM t")).eventuallyHasRows(row(1, 0), row(2, 5));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRenamedColumnIsWaitedForAndNotTakenForANewOne() {
    RunningJob job = table.startWithOneRow();
    db.execute("ALTER TABLE t RENAME COLUMN amount TO total");
    topic.send("{\"id\": 2, \"total\": 2}", "{\"id\": 3, \"amount\": 3}");
    OneTable.awaitRetries(job);

    db.execute("ALTER TABLE t RENAME COLUMN total TO amount");

    assertThat(db.query("SELECT amount FROM t WHERE id = 3")).eventuallyHasRows(row("3.0000"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNewColumnThatHasBeenFilledIsWaitedForToo() {
    RunningJob job = table.startWithOneRow();
    db.execute("ALTER TABLE t ADD region INT");
    topic.send("{\"id\": 2, \"region\": 5}");
    table.awaitIds(1, 2);

    db.execute("ALTER TABLE t RENAME COLUMN region TO area");
    topic.send("{\"id\": 3, \"region\": 6}");
    OneTable.awaitRetries(job);
    db.execute("ALTER TABLE t RENAME COLUMN area TO region");

    assertThat(db.query("SELECT region FROM t WHERE id = 3")).eventuallyHasRows(row(6));
  }

  @Test
  void newColumnsKeepTheirValuesWhenTheBatchesOfACheckpointAreMerged(Flink flink) {
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id)");
    RunningJob job =
        table.start(flink.job().manualCheckpoints().parallelism(1), "--sink.mode=upsert");
    db.execute("ALTER TABLE t ADD x INT, ADD y INT");

    topic.send(12_000, i -> "{\"id\": %s, \"y\": 7}".formatted(i));
    OneTable.awaitRead(job, 12_000);
    job.stopWithSavepoint();

    assertThat(db.query("SELECT x, y, COUNT(*) FROM t GROUP BY x, y"))
        .hasRows(row(null, 7, 12_000));
  }

  @Test
  void anUpsertResetsOnlyColumnsForWhichItHasEverSeenAField() {
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id)");
    topic.send("{\"id\": 1, \"amount\": 5}");
    table.runToTheEnd("--sink.mode=upsert");
    db.execute("ALTER TABLE t ADD note TEXT", "UPDATE t SET note = 'mine'");

    topic.send("{\"id\": 1}");
    table.runToTheEnd("--sink.mode=upsert");

    assertThat(db.query("SELECT amount, note FROM t")).hasRows(row(null, "mine"));
  }

  /** As after an upgrade from format 1: only the checkpoint knows where the job goes on. */
  @Test
  @Tag(Tags.FAULTS)
  void aNewColumnKeepsStateThatMySqlCannotReplace(@TempDir Path state) {
    topic.send("{\"id\": 1}");
    try (ChildProcess job = table.startEmbedded(state)) {
      table.awaitIds(1);
      job.interrupt();
    }
    db.execute("DELETE FROM sink_positions", "DELETE FROM sink_topics");
    try (ChildProcess job = table.startEmbedded(state)) {
      job.awaitLine("Resuming from");
      db.execute("ALTER TABLE t ADD region INT");
      topic.send("{\"id\": 2, \"region\": 5}");

      assertThat(db.query("SELECT id, region FROM t")).eventuallyHasRows(row(1, null), row(2, 5));
    }
  }
}
