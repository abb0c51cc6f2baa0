package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.SavepointFiles;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Adds _metadata and database.sql to a fixture of {@link SavepointIT}. Run it in the module's
 * folder, with the name of a folder that holds the fixture's other files. The end of the name says
 * where pending rows wait: "-staged" in staged batches, and "-lookup" in a lookup of the table
 * customers, which must not be on a changelog. A fixture with "-rebuilt" runs with --rebuild. Keep
 * the older fixtures.
 */
public final class SavepointRecorder {
  /** Each source of a script has a consumer group of its own, which shows how far it has read. */
  private static final Pattern GROUP = Pattern.compile("'properties.group.id' = '(.+)'");

  private final Path fixture;
  private final Database db;
  private final Topic topic;
  private final List<String> groups;
  private final RunningJob job;
  private long sent;

  private SavepointRecorder(Path fixture, Database db, Topic topic, Flink flink)
      throws IOException {
    this.fixture = fixture;
    this.db = db.grant(SavepointIT.PRIVILEGES).load(fixture.resolve("tables.sql"));
    this.topic = topic;
    String script = Files.readString(fixture.resolve("stream.sql"));
    groups = GROUP.matcher(script).results().map(match -> match.group(1)).toList();
    String manualCheckpoints = "SET 'execution.checkpointing.interval' = '10000 d';";
    Path file = Scripts.file(manualCheckpoints + script);
    job = new Scripts(flink, db).start(file, SavepointIT.options(fixture, topic)).job();
  }

  public static void main(String[] args) throws IOException, SQLException {
    try (Database db = Database.create();
        Topic topic = Topic.create(SavepointIT.TOPIC, 2);
        Flink flink = Flink.create()) {
      new SavepointRecorder(SavepointIT.FIXTURES.resolve(args[0]), db, topic, flink).record();
    }
  }

  private void record() throws IOException, SQLException {
    send("committed.txt");
    checkpointUntilRead();
    Await.until("the commit", () -> db.count("sink_staging") == 0);
    try (Connection connection = db.connect();
        Statement lock = connection.createStatement()) {
      if (fixture.toString().endsWith("-staged")) {
        send("pending.txt");
        // Each message is one record for the sink of each source.
        Await.until("the rows", () -> job.metric("numRecordsSend") == sent * groups.size());
        // Every commit writes a marker, so the checkpoint completes and its commit waits.
        lock.execute("LOCK TABLES sink_markers READ");
        keep(job.checkpoint());
      } else if (fixture.toString().endsWith("-lookup")) {
        lock.execute("LOCK TABLES customers WRITE");
        send("pending.txt");
        checkpointUntilRead();
        String savepoint = job.savepoint();
        job.cancel();
        lock.execute("UNLOCK TABLES");
        keep(savepoint);
      } else {
        keep(job.stopWithSavepoint());
      }
    }
  }

  private void send(String file) throws IOException {
    sent += SavepointIT.send(fixture.resolve(file), topic);
  }

  private void checkpointUntilRead() {
    Await.until(
        "a checkpoint after the last message",
        () -> {
          job.checkpoint();
          return groups.stream().allMatch(group -> topic.committed(group) == sent);
        });
  }

  private void keep(String state) throws IOException {
    SavepointFiles.keep(state, topic, fixture);
    Files.write(fixture.resolve("database.sql"), SavepointFiles.dump(db, topic));
  }
}
