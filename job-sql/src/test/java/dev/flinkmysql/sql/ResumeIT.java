package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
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
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same command goes on: under bin/run from its state folder, on a cluster from a savepoint. */
@FlinkMySqlTest
class ResumeIT {
  @TempDir private Path folder;
  private Database db;
  private Topic topic;
  private Sales sales;

  @BeforeEach
  void tables(Database db, Topic topic) {
    this.db = db;
    this.topic = topic;
    sales = new Sales(db, topic);
  }

  @Test
  void aScriptIsExactThroughCtrlCKillRetentionAndAMySqlCrash() throws IOException {
    try (ChildProcess run = start(sales.script())) {
      sales.send();
      run.awaitLine("runs until it is stopped");
      sales.awaitExact();
      run.interrupt();
      assertThat(run.output()).contains("Stopped with a savepoint");
    }
    topic.removeAll();
    sales.send();
    String edited = "-- A comment\r\n" + sales.script().replace(" FROM ", "\n  from ");
    try (ChildProcess run = start(edited)) {
      run.awaitLine("is skipped");
      sales.awaitExact();
      sales.send();
      run.kill();
    }
    try (ChildProcess run = start(edited)) {
      run.awaitLine("runs until it is stopped");
      sales.awaitExact();
      sales.send();
      db.server().crash();
      db.server().restart();
      sales.awaitExact();
      assertThat(run.awaitLine("lag 0"))
          .containsPattern("[1-9]\\d* rows written, lag 0, [1-9] dead letters, 0 late rows");
    }
    assertThat(folder.resolve("state").toFile().list()).hasSize(1);
  }

  @Test
  @Tag(Tags.FAULTS)
  void lostStateIsRefusedUntilTheUserRebuilds() throws IOException {
    try (ChildProcess run = start(sales.script())) {
      sales.send();
      run.awaitLine("runs until it is stopped");
      sales.awaitExact();
    }
    FileUtils.deleteDirectory(folder.resolve("state").toFile());
    try (ChildProcess run = start(sales.script())) {
      assertThat(run.awaitExit()).isEqualTo(2);
      assertThat(run.stderr()).contains("totals holds rows of this stream", "--rebuild");
    }
    sales.awaitExact();

    sales.send();
    try (ChildProcess run = start(sales.script(), "--rebuild")) {
      run.awaitLine("is skipped");
      sales.awaitExact();
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void anOutdatedSavepointDoesNotCostTheFoldersOwnState() throws IOException {
    Path old = folder.resolve("old");
    for (int runs = 0; runs < 2; runs++) {
      try (ChildProcess run = start(sales.script())) {
        sales.send();
        run.awaitLine("runs until it is stopped");
        sales.awaitExact();
        run.interrupt();
      }
      try (Stream<Path> paths = Files.walk(folder.resolve("state"))) {
        Path savepoint =
            paths
                .filter(p -> p.getFileName().toString().startsWith("savepoint-"))
                .findAny()
                .orElseThrow();
        if (runs == 0) {
          FileUtils.copy(
              new org.apache.flink.core.fs.Path(savepoint.toString()),
              new org.apache.flink.core.fs.Path(old.toString()),
              false);
        }
      }
    }

    db.execute("CREATE TABLE added (id INT)");
    String edited = "INSERT INTO mysql.%s.added VALUES (9);".formatted(db.name()) + sales.script();
    try (ChildProcess run = start(edited, "-Dexecution.state-recovery.path=" + old)) {
      assertThat(run.awaitExit()).isOne();
      assertThat(run.stderr()).contains("newer than the restored checkpoint");
    }
    try (ChildProcess run = start(edited)) {
      sales.send();
      run.awaitLine("Resuming from");
      sales.awaitExact();
    }
    assertThat(db.table("added")).hasRows(row(9));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aFinishedInsertRunsAgainOnlyWhenItsOwnViewHasChanged() throws IOException {
    String script =
        """
        CREATE TEMPORARY VIEW backlog AS SELECT ${n} AS n;
        CREATE TEMPORARY VIEW runs AS SELECT ${n} AS n;
        INSERT INTO mysql.%1$s.runs SELECT n FROM mysql.%1$s.backlog WHERE 'backlog' <> '';
        USE CATALOG mysql;
        CREATE TEMPORARY VIEW chosen AS SELECT ${n} AS n;
        CREATE TEMPORARY VIEW outer_view AS SELECT * FROM chosen;
        CREATE TEMPORARY TABLE s (id INT) %2$s;
        INSERT INTO runs SELECT n FROM outer_view;
        INSERT INTO runs SELECT chosen FROM (SELECT 10 AS chosen FROM backlog) AS outer_view;
        INSERT INTO runs WITH chosen AS (SELECT 11 AS n) SELECT n FROM chosen;
        INSERT INTO runs SELECT chosen FROM backlog CROSS JOIN UNNEST(ARRAY[n + 3]) AS u (chosen);
        DROP TEMPORARY VIEW chosen;
        CREATE OR REPLACE TEMPORARY VIEW chosen AS SELECT 20 AS n;
        CREATE TEMPORARY VIEW later AS SELECT * FROM chosen;
        DROP TEMPORARY VIEW chosen;
        CREATE OR REPLACE TEMPORARY VIEW chosen AS SELECT 2${n} AS n;
        INSERT INTO runs SELECT n FROM later;
        INSERT INTO sales_log SELECT id, 0 FROM s;
        """
            .formatted(db.name(), Scripts.kafka(topic, "json"));
    db.execute("CREATE TABLE backlog (n INT); INSERT INTO backlog VALUES (9)");
    for (String n : List.of("1", "2")) {
      try (ChildProcess run = start(script, "--var.n", n)) {
        run.awaitLine("runs until it is stopped");
      }
    }
    assertThat(db.table("runs"))
        .hasRows(row(1), row(2), row(9), row(10), row(11), row(12), row(21), row(22));
  }

  @Test
  void aTotalNeverGoesOnFromTheOffsetsOfItsGroupAlone(Flink flink) {
    Scripts scripts = new Scripts(flink, db);
    String script =
        """
        USE CATALOG mysql;
        CREATE TEMPORARY TABLE sales (id INT, product STRING) %s;
        INSERT INTO totals /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */
        SELECT product, COUNT(*), SUM(id) FROM sales GROUP BY product"""
            .formatted(
                Scripts.kafka(topic, "json")
                    .replace(
                        "'scan.startup.mode' = 'earliest-offset'",
                        "'properties.group.id' = '" + topic.name() + "'"));
    sales.send();
    RunningJob first = scripts.start(Scripts.file(script)).job();
    Await.until("the group's offsets", () -> topic.committed(topic.name()) == 61);
    first.cancel();
    sales.send();

    assertThat(scripts.refusal(script)).contains("would count from zero", "--fresh");
    String running =
        script
            .replace("product STRING)", "product STRING, t AS PROCTIME())")
            .replace("COUNT(*), SUM(id)", "COUNT(*) OVER w, SUM(id) OVER w")
            .replace("GROUP BY product", "WINDOW w AS (PARTITION BY product ORDER BY t)");
    assertThat(scripts.refusal(running)).contains("would count from zero");
    db.execute("DELETE FROM totals");
    scripts.start(Scripts.file(script), "--fresh");
    assertThat(db.query("SELECT sales FROM totals")).eventuallyHasRows(row(60), row(60));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTotalOfAnUpsertTopicIsCountedAnewWhateverItsGroupHasRead(Flink flink) {
    Scripts scripts = new Scripts(flink, db);
    Path script =
        Scripts.file(
            """
            USE CATALOG mysql;
            CREATE TEMPORARY TABLE sales (k STRING PRIMARY KEY NOT ENFORCED, id INT) WITH (
              'connector' = 'upsert-kafka', 'topic' = '%1$s', 'properties.group.id' = '%1$s',
              'properties.bootstrap.servers' = '%2$s', 'key.format' = 'raw', 'value.format' = 'json',
              'value.fields-include' = 'EXCEPT_KEY');
            INSERT INTO totals /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */
            SELECT 'all', COUNT(*), SUM(id) FROM sales"""
                .formatted(topic.name(), topic.server().bootstrapServers()));
    topic.sendKeyed("a", "{\"id\": 1}");
    RunningJob first = scripts.start(script).job();
    Await.until("the group's offsets", () -> topic.committed(topic.name()) == 1);
    first.cancel();
    topic.sendKeyed("b", "{\"id\": 2}");

    scripts.start(script);

    assertThat(db.table("totals")).eventuallyHasRows(row("all", 2, 3));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStreamThatStopsAtItsFirstDeleteGoesOnOnceThatIsGranted() throws IOException {
    db.execute(
        "CREATE TABLE rare (word VARCHAR(9) PRIMARY KEY, n BIGINT)",
        "REVOKE DELETE ON * FROM " + db.username());
    Stream.of("sink_markers", "sink_writers", "sink_staging")
        .forEach(table -> db.grant("CREATE, DELETE", table));
    String script =
        """
        USE CATALOG mysql;
        SET 'execution.checkpointing.interval' = '300 ms';
        CREATE TEMPORARY TABLE words (word STRING) %s;
        INSERT INTO rare SELECT word, COUNT(*) FROM words GROUP BY word HAVING COUNT(*) < 2"""
            .formatted(Scripts.kafka(topic, "json"));
    try (ChildProcess run = start(script)) {
      topic.send("{\"word\": \"tea\"}");
      assertThat(db.table("rare")).eventuallyHasRows(row("tea", 1));
      topic.send("{\"word\": \"tea\"}", "{\"word\": \"jam\"}");
      assertThat(run.awaitExit()).isOne();
      assertThat(run.stderr()).contains("DELETE");
    }

    db.grant("DELETE", "rare");

    try (ChildProcess run = start(script)) {
      run.awaitLine("Resuming from");
      assertThat(db.table("rare")).eventuallyHasRows(row("jam", 1));
    }
  }

  @Test
  void aSavepointTakesSafeEditsAndRefusesOthersBeforeItWrites(Flink flink) {
    Scripts scripts = new Scripts(flink, db);
    String script = sales.script();
    sales.send();
    scripts.start(Scripts.file(script));
    Await.until("the stream", () -> flink.jobs().size() == 2);
    sales.awaitExact();
    String restore = "-Dexecution.state-recovery.path=" + flink.jobs().get(1).stopWithSavepoint();

    assertThat(scripts.refusal(script)).contains("holds rows of this stream", "--rebuild");
    // A session cluster's high availability restores no job that is submitted anew.
    assertThat(scripts.refusal(script, "-Dhigh-availability.type=zookeeper"))
        .contains("holds rows of this stream");
    for (String edited :
        List.of(
            script.replace("SUM(id)", "SUM(id + 1)"),
            script.replace("GROUP BY product", "WHERE id > 5 GROUP BY product"))) {
      assertThat(scripts.refusal(edited, restore))
          .contains("test.sql:6", "does not fit its GroupAggregate", "--rebuild");
    }
    assertThat(scripts.refusal(script.replaceFirst("INSERT INTO totals.*", ""), restore))
        .contains("no place for the state");
    String plain = script.replace("COUNT(*), SUM(id)", "1, id").replace(" GROUP BY product", "");
    assertThat(
            scripts.refusal(
                plain, restore, "-Dexecution.state-recovery.ignore-unclaimed-state=true"))
        .contains("no place for the old GroupAggregate");

    db.execute("CREATE TABLE added (id INT)");
    sales.send();
    scripts.start(
        Scripts.file(
            script.replace("ON name = product", "ON name = product WHERE id >= 0")
                + "INSERT INTO added SELECT id FROM sales WHERE id < 2"),
        restore,
        "-Dparallelism.default=3");
    sales.awaitExact();
    assertThat(db.table("added")).eventuallyHasRows(row(0), row(1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRestoredBackupStopsTheStream(Flink flink) {
    sales.send();
    Scripts.Started run = new Scripts(flink, db).start(Scripts.file(sales.script()));
    sales.awaitExact();
    List<String> tables = List.of("totals", "sales_log", "sink_markers", "sink_writers");
    tables.forEach(
        table ->
            db.execute(
                "CREATE TABLE old_%s LIKE %<s; INSERT INTO old_%<s SELECT * FROM %<s"
                    .formatted(table)));
    sales.send();
    sales.awaitExact();

    db.execute(
        "RENAME TABLE "
            + tables.stream()
                .map("%s TO lost_%<s, old_%<s TO %<s"::formatted)
                .collect(Collectors.joining(", ")));
    sales.send();
    assertThatThrownBy(() -> run.end().get(1, TimeUnit.MINUTES))
        .hasMessageContainingAll("gone back in time", "--rebuild");
    assertThat(db.count("sales_log")).isEqualTo(60);
  }

  @Test
  @Tag(Tags.DIST)
  void onTheDistributionItIsExactThroughAKilledTaskManagerAndAStop() {
    String[] args = db.args("--file", Scripts.file(sales.script()).toString());
    try (FlinkCluster cluster = FlinkCluster.startDistribution()) {
      String savepoint;
      try (ChildProcess client = cluster.run(args)) {
        client.awaitLine("runs until it is stopped");
        RunningJob job = cluster.job();
        sales.send();
        sales.awaitExact();
        sales.send();
        cluster.killTaskManager();
        job.awaitRestarts(1);
        sales.awaitExact();
        savepoint = job.stopWithSavepoint();
        client.awaitSuccess();
      }
      topic.removeAll();
      sales.send();
      try (ChildProcess client = cluster.restore(savepoint, args)) {
        client.awaitLine("Resuming from");
        sales.awaitExact();
      }
    }
  }

  private ChildProcess start(String script, String... args) throws IOException {
    Path file = Files.writeString(folder.resolve("sales.sql"), script);
    return ChildProcess.java(SqlJob.class)
        .args(db.args("--file", file.toString(), "--state.dir", folder.resolve("state").toString()))
        .args(args)
        .start();
  }
}
