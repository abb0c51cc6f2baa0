package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What needs a person stops the job, loses nothing, and converges once it is put right. */
@FlinkMySqlTest
class StopsIT {
  private static final int MEGABYTE = 1 << 20;

  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db).addUsers(1, 100);
  }

  @Test
  void aColumnAddedToTheSource() {
    RunningJob job = flink.start(scenario.mirror());
    scenario.awaitConverged();

    db.execute("ALTER TABLE user ADD city VARCHAR(9) DEFAULT 'Oslo'");
    assertThat(job.awaitFailure()).hasStackTraceContaining("has a new column `city`");

    db.execute("ALTER TABLE user_copy ADD city VARCHAR(9)");
    flink.start(scenario.mirror());
    scenario.awaitConverged();
  }

  @Test
  void aRowAboveMaxAllowedPacket() {
    db.execute(
            "ALTER TABLE user ADD a LONGBLOB, ADD b LONGBLOB",
            "UPDATE user SET a = REPEAT('a', 9e5), b = REPEAT('b', 9e5) WHERE id = 42",
            "UPDATE user SET a = REPEAT('a', 6e5) WHERE id IN (7, 8, 9)")
        .setGlobal("max_allowed_packet", MEGABYTE);

    assertThat(flink.start(scenario.mirror()).awaitFailure())
        .hasMessageContainingAll("id = 42", "max_allowed_packet");

    db.setGlobal("max_allowed_packet", 2 * MEGABYTE);
    flink.start(scenario.mirror());
    scenario.awaitConverged();
  }

  @Test
  void aDecimalInsideJsonWhoseTextWouldChange() {
    db.execute(
        "ALTER TABLE user ADD doc JSON",
        "UPDATE user SET doc = JSON_OBJECT('price', IF(id = 42, 1.50, 1.25))");

    assertThat(flink.start(scenario.mirror()).awaitFailure())
        .hasMessageContainingAll("id = 42", "`doc` holds a DECIMAL");

    db.execute("UPDATE user SET doc = JSON_OBJECT('price', '1.50') WHERE id = 42");
    flink.start(scenario.mirror());
    scenario.awaitConverged();
  }

  @Test
  void aRowThatTheTargetChanges() {
    RunningJob job = flink.start(scenario.mirror());
    scenario.awaitConverged();

    db.execute(
        "CREATE TRIGGER spoil BEFORE UPDATE ON user_copy FOR EACH ROW SET NEW.age = 0",
        "UPDATE user SET name = 'changed' WHERE id = 42");
    assertThat(job.awaitFailure()).hasMessageContainingAll("id = 42", "cannot be made equal");

    db.execute("DROP TRIGGER spoil");
    flink.start(scenario.mirror());
    scenario.awaitConverged();
  }

  @Test
  void aSourceThatCannotBeReadIsNotTakenForEmpty() {
    RunningJob job = flink.start(scenario.mirror());
    scenario.awaitConverged();

    db.execute("RENAME TABLE user TO away");

    assertThat(job.awaitFailure()).hasStackTraceContaining(db.name() + ".user");
    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("away"));
    assertThat(flink.taskManagerIsAlive()).isTrue();
  }
}
