package dev.flinkmysql.periodic;

import static dev.flinkmysql.periodic.RefusalsIT.refusal;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The job deletes no row that is somebody else's. */
@FlinkMySqlTest
class OwnershipIT {
  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db.grant("TRIGGER")).addUsers(1, 3);
  }

  @Test
  void foreignRowsAreRefusedUntilTheUserChoosesToOverwriteThem() {
    createForeignTarget();
    assertThat(refusal(scenario.mirrorArgs())).contains("does not own", "overwrite", "keep");

    runOnce("--target.foreign-rows=overwrite");

    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    runOnce();
  }

  @Test
  void keptRowsAreNeverDeletedAndDoNotBecomeTheJobs() {
    createForeignTarget();

    runOnce("--target.foreign-rows=KEEP");

    assertThat(db.query("SELECT id FROM user_copy")).hasRows(row(1), row(2), row(3), row(99));
    assertThat(refusal(scenario.mirrorArgs())).contains("does not own");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTargetFoundEmptyIsOwnedFromThenOn() {
    db.execute("CREATE TABLE user_copy LIKE user");
    runOnce();
    db.execute("DELETE FROM user WHERE id = 2");

    runOnce();

    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    assertThat(scenario.ledger("target_table, ownership, finished_at >= started_at"))
        .hasRows(row("user_copy", "adopted", 1));
  }

  @Test
  void aTargetOfAnotherSourceIsRefused() {
    runOnce();
    db.execute("CREATE TABLE other LIKE user");

    assertThat(refusal(scenario.mirrorArgs("--source.table=other")))
        .contains("belongs to another source");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTableThatTookTheNameOfOursIsRefused() {
    runOnce();
    db.execute("DROP TABLE user_copy");
    createForeignTarget();

    assertThat(refusal(scenario.mirrorArgs())).contains("does not own");
  }

  @Test
  void aTableThatTookTheNameOfAnAdoptedOneIsRefused() {
    db.execute("CREATE TABLE user_copy LIKE user");
    runOnce();
    Await.until("a later second", () -> scenario.ledger("NOW() > table_created_at").number() == 1);
    db.execute("DROP TABLE user_copy");
    createForeignTarget();

    assertThat(refusal(scenario.mirrorArgs())).contains("altered or replaced");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aJobManagerThatRunsMainAgainDoesNotRefuseTheJobThatItRecovers() {
    flink.start(scenario.mirror());
    scenario.awaitRounds(1);
    Flink.Wiring inApplicationMode =
        scenario.mirror("-Dexecution.target=embedded", "-Dhigh-availability.type=kubernetes");

    assertThatNoException()
        .isThrownBy(() -> inApplicationMode.define(new StreamExecutionEnvironment()));
  }

  @Test
  void aSecondInstanceIsRefusedAlsoAfterTheFirstReconnects() {
    RunningJob first = flink.start(scenario.mirror());
    scenario.awaitRounds(1);
    db.killJobConnections();
    scenario.awaitRounds(1);

    assertThat(refusal(scenario.mirrorArgs())).contains("Another instance");

    first.cancel();
    runOnce();
  }

  /** A SQL script takes this lock for each table that it overwrites. */
  @Test
  void aSqlReportAndAMirrorExcludeEachOtherInBothOrders() {
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    TableName target = new TableName(db.name(), "user_copy");
    try (TargetLocks report = TargetLocks.inMain(mysql, new Configuration())) {
      assertThat(report.tryTake(target)).isTrue();
      assertThat(refusal(scenario.mirrorArgs())).contains("Another instance");
    }

    flink.start(scenario.mirror());
    scenario.awaitRounds(1);
    try (TargetLocks report = TargetLocks.inMain(mysql, new Configuration())) {
      assertThat(report.tryTake(target)).isFalse();
    }
  }

  private void createForeignTarget() {
    db.execute("CREATE TABLE user_copy LIKE user", "INSERT INTO user_copy (id) VALUES (1), (99)");
  }

  private void runOnce(String... more) {
    String[] args = Arrays.copyOf(more, more.length + 1);
    args[more.length] = "--rounds=1";
    flink.start(scenario.mirror(args)).awaitFinished();
  }
}
