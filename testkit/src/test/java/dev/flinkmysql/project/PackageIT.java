package dev.flinkmysql.project;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the archive as a user would, who has Java and no checkout. */
@FlinkMySqlTest
@Tag(Tags.PACKAGE)
class PackageIT {
  @TempDir static Path machine;
  private static Path top;

  @TempDir Path work;

  @BeforeAll
  static void unpack() throws IOException {
    String archive = Objects.requireNonNull(System.getProperty("package"), "Pass -Dpackage=FILE");
    Path folder = Files.createDirectories(machine.resolve("my jobs"));
    ChildProcess.command("tar", "-xzf", archive).directory(folder).run().awaitSuccess();
    try (Stream<Path> entries = Files.list(folder)) {
      List<Path> tops = entries.toList();
      assertThat(tops).hasSize(1);
      top = tops.get(0);
    }
  }

  @AfterEach
  void noTemporaryFileIsLeft() {
    assertThat(work.resolve("tmp")).isEmptyDirectory();
  }

  @Test
  void holdsJarsLessonsAndLicencesAndPointsNowhereElse() throws IOException {
    for (String job : List.of("periodic", "sql", "2pc", "join")) {
      assertThat(top.resolve("jobs/job-" + job + ".jar")).isRegularFile();
      assertThat(run(job).args("--help").run().awaitSuccess().stdout()).contains("metrics.port");
    }
    assertThat(top.resolve("examples")).isDirectoryContaining("glob:**.sql");
    assertThat(top.resolve("licenses")).isDirectoryContaining("glob:**/frocksdbjni-*");
    assertThat(top.resolve("licenses/job-2pc")).isDirectoryContaining("glob:**LICENSE*");
    try (Stream<Path> files = Files.walk(top)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (!file.toString().matches(".*(\\.jar|\\.jsa|/licenses/.*)")) {
          assertThat(Files.readString(file))
              .as("%s", file)
              .doesNotContain(".m2", "/target/", "mvn ");
        }
      }
    }
  }

  @Test
  void mirrorsATable(Database db) {
    db.execute("CREATE TABLE t (id INT PRIMARY KEY, name TEXT); INSERT t VALUES (1, '李雷')");
    db.grant("ALL");

    run("periodic")
        .args(db.args("--source.table", "t", "--target.table", "copy", "--rounds", "1"))
        .run()
        .awaitSuccess();

    assertThat(db.table("copy")).hasRows(row(1, "李雷"));
  }

  @Test
  void runsASqlStreamInRocksDbAndServesItsMetrics(Database db, Topic topic) throws IOException {
    db.execute("CREATE TABLE totals (item VARCHAR(9) PRIMARY KEY, n BIGINT)").grant("ALL");
    Files.writeString(
        work.resolve("totals.sql"),
        """
        CREATE TABLE sales (item STRING) WITH (
          'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'format' = 'json');
        INSERT INTO mysql.`%s`.totals SELECT item, COUNT(*) FROM sales GROUP BY item;
        """
            .formatted(topic.name(), topic.server().bootstrapServers(), db.name()));
    topic.send("{\"item\": \"tea\"}", "{\"item\": \"tea\"}");
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }

    try (ChildProcess stream =
        run("sql")
            .args(db.args("--file", "totals.sql", "--metrics.port", "" + port))
            .args("-Dstate.backend.type=rocksdb")
            .start()) {
      stream.await("the total", () -> db.table("totals").rows().equals(List.of(row("tea", 2))));

      try (InputStream metrics =
          URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
        // The alert rules of docs/operations.md use these.
        assertThat(new String(metrics.readAllBytes(), UTF_8))
            .contains(
                "flink_taskmanager_job_task_operator_deadLetters",
                "flink_taskmanager_job_task_operator_pendingRecords",
                "flink_jobmanager_job_numRestarts");
      }
      stream.interrupt();
      assertThat(stream.output()).contains("Stopped with a savepoint");
    }
    assertThat(work.resolve("log/sql.log")).content().contains("loaded RocksDB native library");
  }

  @Test
  void enrichesClicks(Database db, Topic topic) {
    db.execute(
            "CREATE TABLE user_data_for_join (id BIGINT, user_name VARCHAR(9) UNIQUE, age INT)",
            "INSERT user_data_for_join VALUES (1, '李雷', 30)")
        .grant("ALL");
    topic.send("{\"user\": \"李雷\", \"site\": \"a\", \"time\": \"2026-01-02\"}");

    run("join").args(db.args(topic.args("--kafka.bounded"))).run().awaitSuccess();

    assertThat(db.query("SELECT site, age FROM wide_table")).hasRows(row("a", 30));
  }

  @Test
  void warnsOfNoCheckpointAndPrintsAFatalErrorOnce(Database db, Topic topic) throws IOException {
    db.execute("CREATE TABLE t (id INT PRIMARY KEY)").grant("ALL");
    Path log = work.resolve("log/2pc.log");
    try (ChildProcess job =
        run("2pc")
            .args(
                db.args(
                    topic.args("--target.table", "t", "-Dexecution.checkpointing.interval=200ms")))
            .start()) {
      for (int id = 1; id <= 5; id++) {
        int rows = id;
        topic.send("{\"id\": " + id + "}");
        job.await("a row", () -> db.count("t") == rows);
      }
      assertThat(
              Files.readString(log)
                  .lines()
                  .dropWhile(line -> !line.contains("Completed checkpoint")))
          .isNotEmpty()
          .noneMatch(line -> line.contains(" WARN "));

      db.execute("REVOKE INSERT ON * FROM " + db.username()).killJobConnections();
      topic.send("{\"id\": 6}");

      assertThat(job.awaitExit()).isEqualTo(1);
      assertThat(job.output()).containsOnlyOnce("INSERT command denied").doesNotContain("\tat ");
    }
  }

  @Test
  void startsFromItsClassArchiveAndWithTheUsersCollector() throws IOException {
    script("bin/archive-classes").run().awaitSuccess();

    for (String collector : List.of("", "-XX:+UseG1GC")) {
      ChildProcess job =
          run("sql")
              .jvmFlags("-Xlog:class+load,gc,gc+init:file=jvm.log", collector)
              .args("--execute", "SELECT 6 * 7")
              .run()
              .awaitSuccess();

      assertThat(job.stdout()).contains("42");
      assertThat(job.stderr()).isEmpty();
      String log = Files.readString(work.resolve("jvm.log"));
      assertThat(log).contains(collector.isEmpty() ? "Using Parallel" : "Using G1");
      assertThat(log.contains("source: shared objects file (top)"))
          .as("whether the archive is used")
          .isEqualTo(log.contains("Version: 17"));
    }
  }

  private ChildProcess.Builder run(String job) {
    return script("bin/run").args(job);
  }

  /** The property {@code package.java} names another JDK's folder to run on. */
  private ChildProcess.Builder script(String path) {
    return ChildProcess.command(top.resolve(path).toString())
        .env("JAVA_HOME", System.getProperty("package.java", System.getProperty("java.home")))
        .env("HOME", work.toString())
        .env("TMPDIR", work.resolve("tmp").toString())
        .jvmFlags("-XX:TieredStopAtLevel=1")
        .directory(work);
  }
}
