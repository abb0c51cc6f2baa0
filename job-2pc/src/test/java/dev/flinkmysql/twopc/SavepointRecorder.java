package dev.flinkmysql.twopc;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.SavepointFiles;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/**
 * Records a fixture. Run it in the module's folder when a stored format changes, and keep the older
 * fixtures. A name such as v3 adds one for {@link SavepointIT}. The name of a folder that holds the
 * input files of {@link SavepointBatchesIT} completes that folder.
 */
public final class SavepointRecorder {
  private SavepointRecorder() {}

  public static void main(String[] args) throws IOException, SQLException {
    Path fixture = Files.createDirectories(SavepointIT.FIXTURES.resolve(args[0]));
    try (MySqlServer server = MySqlServer.start();
        Database db = server.createDatabase(SavepointIT.NAME);
        Topic topic = Topic.create(SavepointIT.NAME, 2);
        Flink flink = Flink.create()) {
      List<String> script =
          Files.exists(fixture.resolve("tables.sql"))
              ? recordStagedBatches(fixture, db, topic, flink)
              : recordBothProtocols(fixture, db, topic, flink);
      Files.write(fixture.resolve("database.sql"), script);
    }
  }

  private static List<String> recordStagedBatches(
      Path fixture, Database db, Topic topic, Flink flink) throws IOException, SQLException {
    db.load(fixture.resolve("tables.sql"));
    RunningJob job =
        SavepointBatchesIT.job(fixture, db, topic, flink).start(flink.job().manualCheckpoints());
    int sent = SavepointBatchesIT.send(fixture.resolve("committed.txt"), topic);
    OneTable.awaitRead(job, sent);
    job.checkpoint();
    Await.until("the commit", () -> db.count("sink_staging") == 0);
    sent += SavepointBatchesIT.send(fixture.resolve("pending.txt"), topic);
    OneTable.awaitRead(job, sent);

    // Every commit writes a marker, so with this lock the checkpoint completes and its commit
    // waits.
    try (Connection connection = db.connect();
        Statement lock = connection.createStatement()) {
      lock.execute("LOCK TABLES sink_markers READ");
      SavepointFiles.keep(job.checkpoint(), topic, fixture);
      return SavepointFiles.dump(db, topic);
    }
  }

  private static List<String> recordBothProtocols(
      Path fixture, Database db, Topic topic, Flink flink) throws IOException {
    Scenario scenario = new Scenario(db, topic, fixture);
    RunningJob job = scenario.start(flink.job().manualCheckpoints());
    scenario.sendAndAwaitRead(job, SavepointIT.STEPS.get(0));
    scenario.checkpointUntilStored(job);
    scenario.sendAndAwaitRead(job, SavepointIT.STEPS.get(1));
    String savepoint = job.savepoint();
    scenario.sendAndAwaitRead(job, SavepointIT.STEPS.get(2));
    job.savepoint();
    job.cancel();
    SavepointFiles.keep(savepoint, topic, fixture);

    // A branch's rows are those that appear when it commits.
    List<String> script = new ArrayList<>(SavepointFiles.dump(db, topic));
    for (String xid : db.server().preparedBranches()) {
      db.execute("XA COMMIT " + xid);
      List<String> rows = new ArrayList<>(SavepointFiles.dump(db, topic));
      rows.removeAll(script);
      script.add("XA START " + xid + ";");
      script.addAll(rows);
      script.add("XA END %s;\nXA PREPARE %<s;".formatted(xid));
    }
    return script;
  }
}
