package dev.flinkmysql.twopc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.SavepointFiles;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/**
 * Holds the job to the batches that it has staged before. A fixture is what a crash leaves between
 * a completed checkpoint and its commit. Its folder has these files:
 *
 * <ul>
 *   <li>tables.sql and options.txt set the job up.
 *   <li>committed.txt has the messages whose rows are in the target, and pending.txt those whose
 *       rows are staged.
 *   <li>_metadata and database.sql are the checkpoint and all tables, from {@link
 *       SavepointRecorder}.
 *   <li>later.txt has the messages that come after the crash, and expected.sql the right result.
 * </ul>
 */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class SavepointBatchesIT {
  static final List<String> FIXTURES = List.of("format-2-append", "format-2-upsert");

  @TempDir Path copy;
  private Database db;
  private Topic topic;

  @BeforeEach
  void createDatabaseAndTopic(Database other) {
    db = other.server().createDatabase(SavepointIT.NAME);
    topic = Topic.create(SavepointIT.NAME, 2);
  }

  @AfterEach
  void dropDatabaseAndTopic() {
    topic.close();
    db.close();
  }

  @ParameterizedTest
  @FieldSource("FIXTURES")
  void aRestoredCheckpointCommitsItsStagedBatchesOnce(String fixture, Flink flink)
      throws IOException {
    load(fixture);
    // The pending rows can then come only from the staged batches.
    topic.removeAll();

    finish(job(copy, db, topic, flink).start(flink.job().restore(copy.toString())));
  }

  /** This is how bin/run goes on: from the positions in MySQL, so it reads those messages again. */
  @ParameterizedTest
  @FieldSource("FIXTURES")
  void aStartWithoutStateDiscardsTheStagedBatches(String fixture, Flink flink) throws IOException {
    load(fixture);

    finish(job(copy, db, topic, flink).start());
  }

  static OneTable job(Path fixture, Database db, Topic topic, Flink flink) throws IOException {
    db.grant(Scenario.PRIVILEGES);
    return new OneTable(db, topic, flink, Files.readAllLines(fixture.resolve("options.txt")));
  }

  private void load(String fixture) throws IOException {
    SavepointFiles.restorable(SavepointIT.FIXTURES.resolve(fixture), topic, copy);
    db.load(copy.resolve("database.sql")).load(copy.resolve("expected.sql"));
    assertThat(db.count("sink_staging")).isEqualTo(2);
    send(copy.resolve("committed.txt"), topic);
    send(copy.resolve("pending.txt"), topic);
  }

  private void finish(RunningJob job) throws IOException {
    send(copy.resolve("later.txt"), topic);
    awaitExpectedRows();

    // A stop commits all that is left, so a row that was still to be repeated shows after it.
    job.stopWithSavepoint();
    awaitExpectedRows();
    assertThat(db.count("sink_staging")).isZero();
  }

  /** Each line of the file holds a message's key, a space and its value. Returns their number. */
  static int send(Path file, Topic topic) throws IOException {
    List<String> lines = Files.readAllLines(file);
    for (String line : lines) {
      String[] keyAndValue = line.split(" ", 2);
      topic.sendKeyed(keyAndValue[0], keyAndValue[1]);
    }
    return lines.size();
  }

  /**
   * For each table expected_X, the table X must have the same rows, in the columns of the first.
   */
  private void awaitExpectedRows() {
    List<String> tables = db.query("SHOW TABLES LIKE 'expected%'").column();
    assertThat(tables).isNotEmpty();
    for (String expected : tables) {
      String columns = String.join(", ", db.query("SHOW COLUMNS FROM " + expected).column());
      assertThat(db.query("SELECT " + columns + " FROM " + expected.replace("expected_", "")))
          .eventuallyEquals(db.table(expected));
    }
  }
}
