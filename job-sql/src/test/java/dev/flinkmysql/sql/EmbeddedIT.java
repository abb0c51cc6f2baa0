package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The job as bin/run starts it: in a JVM of its own, here with a heap of 256 MB. */
@FlinkMySqlTest
class EmbeddedIT {
  /** 200,000 rows of 4 KB, which is three times the heap. */
  private static final String LARGE =
      "SELECT a.n * 500 + b.n AS id, REPEAT(MD5(a.n * 500 + b.n), 128) AS body FROM numbers a, numbers b WHERE a.n < 400";

  @TempDir private Path folder;
  private Database db;

  @BeforeEach
  void numbers(Database database) {
    db = database.grant("SELECT, INSERT, UPDATE");
    db.execute(
        "CREATE TABLE numbers (n INT PRIMARY KEY)",
        "INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 499) SELECT n FROM s");
  }

  private ChildProcess.Builder job(String script) {
    return ChildProcess.java(SqlJob.class)
        .jvmFlags("-Xmx256m")
        .args(db.args("--file", Scripts.file("USE CATALOG mysql;\n" + script).toString()))
        .args("--state.dir", folder.resolve("state").toString());
  }

  @Test
  void aResultOfThreeTimesTheHeapStreamsThroughAndAFailureGivesStatusOne() {
    db.execute("CREATE VIEW big AS " + LARGE);

    ChildProcess run =
        job("""
            SELECT COUNT(*), SUM(CAST(CHAR_LENGTH(body) AS BIGINT)) FROM big;
            SELECT CAST('A' || CAST(n AS STRING) AS INT) FROM numbers WHERE n = 7;
            SELECT 'not reached';
            """)
            .run();

    assertThat(Scripts.rows(run.stdout())).containsExactly(row(200_000, 819_200_000));
    assertThat(run.awaitExit()).isEqualTo(1);
    assertThat(run.stderr()).contains("test.sql:3: ", "A7").doesNotContain("\tat ");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSnapshotOfThreeTimesTheHeapIsJoined() {
    db.execute("CREATE VIEW big AS " + LARGE);

    ChildProcess run =
        job("SELECT SUM(CHAR_LENGTH(body)) FROM big JOIN numbers ON MOD(id, 500) = n").run();

    assertThat(Scripts.rows(run.awaitSuccess().stdout())).containsExactly(row(819_200_000));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTableOfThreeTimesTheHeapIsCopied() {
    db.execute(
        "CREATE TABLE src (id INT PRIMARY KEY, body TEXT); CREATE TABLE dst LIKE src",
        "SET sql_log_bin = 0; INSERT INTO src " + LARGE + " ORDER BY a.n, b.n");

    try (ChildProcess run = job("INSERT INTO dst SELECT * FROM src").start()) {
      assertThat(run.awaitExit(Duration.ofMinutes(5))).as("%s", run).isZero();
    }

    String digest = "SELECT COUNT(*), SUM(CRC32(CONCAT(id, body))) FROM ";
    assertThat(db.query(digest + "dst")).hasSameRowsAs(db.query(digest + "src"));
  }

  @Test
  void aRefusalGivesStatusTwo() {
    ChildProcess run = job("SELECT '${day}'").run();

    assertThat(run.awaitExit()).isEqualTo(2);
    assertThat(run.stderr()).endsWith("test.sql:2: ${day} has no value. Pass --var.day VALUE.\n");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStreamShowsNoPasswordInItsWebPagesOrLog() throws IOException {
    db.grant(Scripts.PRIVILEGES).execute("CREATE TABLE ticks (n INT PRIMARY KEY)");
    String script =
        """
        CREATE TEMPORARY TABLE clock (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5');
        CREATE TEMPORARY TABLE t (n INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'jdbc',
          'url' = '${mysql.url}?user=${mysql.username}&password=${mysql.password}', 'table-name' = 'ticks');
        INSERT INTO t /*+ OPTIONS('password' = '${mysql.password}') */ SELECT n FROM clock;
        """;
    Path log = folder.resolve("flink.log");
    int port = freePort();
    try (ChildProcess run =
        job(script).jvmFlags("-Dtestkit.log=" + log).args("--web.port", "" + port).start()) {
      run.await("a row", () -> db.count("ticks") > 0);
      String job = "jobs/" + page(port, "jobs").replaceFirst(".*\"(\\p{XDigit}{32})\".*", "$1");

      assertThat(page(port, job) + page(port, job + "/config") + page(port, "jobmanager/config"))
          .contains("clock")
          .doesNotContain(db.password());
      run.interrupt();
    }
    assertThat(log).content().contains("RUNNING").doesNotContain(db.password());
  }

  @Test
  @Tag(Tags.FAULTS)
  void finishedRoundsDoNotPileUp() throws IOException {
    int port = freePort();
    try (ChildProcess run =
        job("CREATE TEMPORARY TABLE t (n INT) WITH ('connector' = 'blackhole'); INSERT INTO t VALUES (1)")
            .args("--interval", "1 ms", "--web.port", "" + port)
            .start()) {
      run.awaitLine("round 52:");

      run.await("Flink to list few jobs", () -> page(port, "jobs").split("FINISHED").length < 50);
    }
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private static String page(int port, String path) throws IOException {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + port + "/" + path).toURL().openStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
