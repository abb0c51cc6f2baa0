package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The script bin/run on a machine that lacks memory, disk space or a jar. */
@FlinkMySqlTest
class BinRunIT {
  private static final String ROCKSDB = "-Dstate.backend.type=rocksdb";
  private static final String SALES =
      """
      CREATE TABLE sales (id INT, sold TIMESTAMP(3), WATERMARK FOR sold AS sold) WITH (
        'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
        'scan.startup.mode' = 'earliest-offset', 'format' = 'json');
      """;

  @TempDir private Path folder;
  private Path temp;
  private Database db;

  @BeforeEach
  void tables(Database database) throws IOException {
    temp = Files.createDirectory(folder.resolve("my tmp"));
    db = database.grant(Scripts.PRIVILEGES);
    db.execute(
        "CREATE TABLE totals (id INT PRIMARY KEY, n BIGINT, width INT)",
        "CREATE TABLE days (day DATETIME PRIMARY KEY, n BIGINT, ids BIGINT)");
  }

  @Test
  void aCheckpointThatFailsShowsItsCauseAndCtrlCLeavesNoTempFile(Topic topic) throws IOException {
    String script = sales(topic) + "INSERT INTO %s SELECT id, COUNT(*), 0 FROM sales GROUP BY id";
    try (ChildProcess run = run(script.formatted(table("totals"))).start()) {
      send(topic, 10);
      awaitTotals(run, 10, 10);
      assertThat(run.stderr()).isEmpty();

      // Like a full disk, a file in the place of the folder lets nobody write a checkpoint.
      File state = folder.resolve(".flink-state").toFile();
      Path away = Files.move(state.toPath(), folder.resolve("away"));
      run.await("a file in the folder's place", () -> block(state));
      send(topic, 10);
      assertThat(run.awaitLine("A checkpoint failed")).contains(".flink-state", "--state.dir");

      Files.delete(state.toPath());
      run.await("the folder to be back", () -> restore(away, state));
      awaitTotals(run, 10, 20);
      assertThat(temp).isNotEmptyDirectory();
      run.interrupt();
      assertThat(run.output()).contains("Stopped with a savepoint").doesNotContain("\tat ");
    }
    assertThat(temp).isEmptyDirectory();
  }

  @Test
  @Tag(Tags.FAULTS)
  void theLinesOfARestartAndOfAStopHideThePasswordsOfTheScript(Topic topic) throws IOException {
    // The error quotes the unknown character set, as a connector's error may quote its settings.
    String script =
        sales(topic)
            + """
              CREATE TABLE unused (id INT) WITH ('connector' = 'blackhole', 'password' = 'hunter2');
              INSERT INTO %s SELECT id, COUNT(*), CHAR_LENGTH(DECODE(x'41', 'hunter' || CAST(COUNT(*) + 1 AS STRING)))
                FROM sales GROUP BY id;
              """
                .formatted(table("totals"));
    send(topic, 1);
    try (ChildProcess run = run(script).start()) {
      assertThat(run.awaitLine("A task failed")).contains("******").doesNotContain("hunter2");
      assertThat(run.awaitExit()).as("%s", run).isEqualTo(1);
      assertThat(run.stderr()).contains("******", "--skip-failing").doesNotContain("hunter2");
    }
  }

  /** Each key holds 20 kB of state. The window adds timers and a map to it. */
  @Test
  @Tag(Tags.FAULTS)
  void stateThatOutgrowsTheHeapGoesOnInRocksDb(Topic topic) throws IOException {
    String script =
        sales(topic)
            + """
              INSERT INTO %s SELECT id, COUNT(*), CHAR_LENGTH(MAX(RPAD(CAST(id AS STRING), 20000, 'x')))
                FROM sales GROUP BY id;
              INSERT INTO %s SELECT window_start, COUNT(*), COUNT(DISTINCT id)
                FROM TUMBLE(TABLE sales, DESCRIPTOR(sold), INTERVAL '1' DAY) GROUP BY window_start, window_end;
              """
                .formatted(table("totals"), table("days"));
    try (ChildProcess run = run(script).start()) {
      send(topic, 2_000);
      awaitTotals(run, 2_000, 2_000);
      send(topic, 20_000);

      assertThat(run.awaitExit()).as("%s", run).isEqualTo(1);
      assertThat(run.stderr()).contains("run out of memory", ROCKSDB);
      assertThat(temp).isEmptyDirectory();
    }
    try (ChildProcess run = run(script).args(ROCKSDB).start()) {
      assertThat(run.awaitLine("Resuming from")).contains("chk-");
      awaitTotals(run, 20_000, 22_000);
      run.kill();
    }

    ChildProcess forgotten = run(script).run();
    assertThat(forgotten.awaitExit()).isEqualTo(1);
    assertThat(forgotten.stderr()).contains("RocksDB wrote", ROCKSDB);

    try (ChildProcess run = run(script).args(ROCKSDB).start()) {
      send(topic, 100);
      awaitTotals(run, 20_000, 22_100);
      run.interrupt();
      assertThat(run.output()).contains("Stopped with a savepoint");
      assertThat(temp).isEmptyDirectory();
    }
    try (ChildProcess run = run(script).args(ROCKSDB).start()) {
      assertThat(run.awaitLine("Resuming from")).contains("savepoint-");
      topic.sendTo(0, sale(0, 3));
      topic.sendTo(1, sale(1, 3));
      awaitTotals(run, 20_000, 22_102);
      run.await("the first day", () -> db.count("days") == 1);
    }
    assertThat(db.query("SELECT n, ids FROM days").rows()).containsExactly(row(22_100, 20_000));
    assertThat(db.query("SELECT n, width, COUNT(*) FROM totals GROUP BY n, width").rows())
        .containsExactlyInAnyOrder(
            row(1, 20_000, 18_000), row(2, 20_000, 1_900), row(3, 20_000, 98), row(4, 20_000, 2));
  }

  @Test
  void aMissingClassIsNamedAndItsCureWorks() throws IOException {
    String script = "CREATE TEMPORARY FUNCTION answer AS 'com.acme.Answer'; SELECT answer();";
    ChildProcess refused = run(script).run();

    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr())
        .contains("Java cannot find the class com.acme.Answer", "EXTRA_JARS", "ADD JAR");
    assertThat(temp).isEmptyDirectory();

    Path source =
        Files.writeString(
            folder.resolve("Answer.java"),
            """
            package com.acme;
            public class Answer extends org.apache.flink.table.functions.ScalarFunction {
              public int eval() { return 42; }
            }
            """);
    String classes = folder.resolve("my classes").toString();
    ToolProvider.getSystemJavaCompiler()
        .run(null, null, null, "-proc:none", "-d", classes, source.toString());

    ChildProcess cured = run(script).env("EXTRA_JARS", classes).run().awaitSuccess();

    assertThat(Scripts.rows(cured.stdout())).containsExactly(row(42));
    assertThat(temp).isEmptyDirectory();
  }

  /** Flink makes the folder again whenever it starts a checkpoint, so that may come between. */
  private static boolean block(File state) throws IOException {
    FileUtils.deleteDirectory(state);
    return state.createNewFile();
  }

  private static boolean restore(Path away, File state) throws IOException {
    FileUtils.deleteDirectory(state);
    return away.toFile().renameTo(state);
  }

  private static String sales(Topic topic) {
    return SALES.formatted(topic.name(), topic.server().bootstrapServers());
  }

  private String table(String name) {
    return "mysql.`%s`.%s".formatted(db.name(), name);
  }

  private static void send(Topic topic, int ids) {
    topic.send(ids, id -> sale(id, 1));
  }

  private static String sale(int id, int day) {
    return "{\"id\": %d, \"sold\": \"2026-01-0%d 12:00:00\"}".formatted(id, day);
  }

  private void awaitTotals(ChildProcess run, int ids, int sales) {
    run.await(
        sales + " sales",
        () ->
            db.query("SELECT COUNT(*), SUM(n) FROM totals")
                .rows()
                .equals(List.of(row(ids, sales))));
  }

  private ChildProcess.Builder run(String script) throws IOException {
    Files.writeString(folder.resolve("job.sql"), script);
    return ChildProcess.binRun()
        .jvmFlags("-Xmx256m", "-XX:TieredStopAtLevel=1")
        .env("TMPDIR", temp.toString())
        .args(db.args("--file", "job.sql", "-Dexecution.checkpointing.interval=1s"))
        .directory(folder);
  }
}
