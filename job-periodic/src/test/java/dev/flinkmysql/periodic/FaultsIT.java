package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Crashes cost time, never rows. */
@FlinkMySqlTest
class FaultsIT {
  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db);
  }

  @Test
  void aCrashAmongSixteenThousandRowsOfOneTimestamp() throws SQLException {
    crashInMidRound("kill a TaskManager");

    // The round starts again, and copies only the rows that the target still lacks.
    assertThat(scenario.ledger("rows_read").number()).isLessThan(8_000);
  }

  @Tag(Tags.FAULTS)
  @ParameterizedTest
  @ValueSource(strings = {"fail over the JobManager", "kill connections", "crash MySQL"})
  void otherFaultsInMidRound(String fault) throws SQLException {
    crashInMidRound(fault);
  }

  /** There is only one round, so no later one can make up for what the restore loses. */
  private void crashInMidRound(String fault) throws SQLException {
    scenario.addUsers(1, 16_000);
    db.grant("TRIGGER").execute("CREATE TABLE user_copy LIKE user");
    RunningJob job;
    try (Connection gate = db.connect();
        Statement statement = gate.createStatement()) {
      // Locked rows stop both writers, and then a locked source stops both readers. Only a stopped
      // reader lets a checkpoint pass.
      try (Connection rows =
          scenario.uncommitted("INSERT INTO user_copy (id) VALUES (6000), (9000)")) {
        job =
            flink
                .job()
                .manualCheckpoints()
                .start(scenario.mirror("--chunk.rows=100", "--rounds=1"));
        Await.until("the middle of the round", () -> db.count("user_copy") > 8_000);
        statement.execute("LOCK TABLES user WRITE");
        rows.rollback();
      }
      job.checkpoint();
      assertThat(db.count("user_copy")).isLessThan(16_000);
      switch (fault) {
        case "kill connections" -> db.killJobConnections();
        case "crash MySQL" -> db.server().restart();
        case "fail over the JobManager" -> flink.failOverJobManager(job);
        default -> flink.killTaskManager();
      }
      gate.abort(Runnable::run);
    }

    job.awaitFinished();
    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void randomWritesThroughKillsAMySqlCrashAndARescale() throws InterruptedException {
    scenario.addUsers(1, 2_000);
    Flink.Wiring mirror = scenario.mirror("--chunk.rows=100");
    AtomicBoolean writing = new AtomicBoolean(true);
    Thread writer = new Thread(() -> writeAtRandom(writing));
    writer.start();
    try {
      RunningJob job = flink.start(mirror);
      for (Runnable fault :
          List.<Runnable>of(flink::killTaskManager, db.server()::restart, flink::killTaskManager)) {
        scenario.awaitRounds(2);
        fault.run();
      }
      scenario.awaitRounds(2);
      flink.job().parallelism(3).restore(job.stopWithSavepoint()).start(mirror);
      scenario.awaitRounds(2);
    } finally {
      writing.set(false);
      writer.join();
    }

    scenario.awaitRounds(10);
    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    assertThat(db.query("SELECT COUNT(*) FROM user WHERE age >= 100").number()).isPositive();
  }

  @Test
  @Tag(Tags.FAULTS)
  void connectionsThatIdlePastWaitTimeout() {
    scenario.addUsers(1, 10);
    db.setGlobal("wait_timeout", 1);
    RunningJob job = flink.start(scenario.mirror("--interval=4 s"));
    scenario.awaitConverged();

    db.execute("DELETE FROM user WHERE id = 5");

    scenario.awaitConverged();
    assertThat(job.restarts()).isZero();
    assertThat(job.metric("readRetries")).isPositive();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aServerThatCanPrepareNoStatementForAWhile() {
    RunningJob job = flink.start(scenario.mirror());
    scenario.awaitRounds(1);

    db.setGlobal("max_prepared_stmt_count", 0);
    scenario.addUsers(1, 10);
    Await.until("a retry", () -> job.metric("writeRetries") > 0);
    db.setGlobal("max_prepared_stmt_count", 1_000);

    scenario.awaitConverged();
    assertThat(job.metric("rowsWritten")).isLessThanOrEqualTo(10);
  }

  private void writeAtRandom(AtomicBoolean writing) {
    List<String> writes =
        List.of(
            "REPLACE INTO user (id, name, age) VALUES (?, 'new', ?)",
            "UPDATE user, (SELECT ? AS id, ? AS age) AS new SET user.age = new.age WHERE user.id = new.id",
            "REPLACE INTO user VALUES (?, 'backdated', ?, '2001-01-01')",
            "DELETE FROM user WHERE id IN (?, ?)");
    Random random = new Random(3);
    while (writing.get()) {
      Await.until(
          "MySQL to take a write",
          () ->
              db.update(
                      writes.get(random.nextInt(4)),
                      random.nextInt(2_500),
                      100 + random.nextInt(900))
                  >= 0);
    }
  }
}
