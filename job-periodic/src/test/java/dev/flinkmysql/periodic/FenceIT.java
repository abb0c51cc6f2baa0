package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.Test;

/** An older read never overwrites a newer one. */
@FlinkMySqlTest
class FenceIT {
  @Test
  void aTableThatTakesTheNameOfAKeylessTargetInMidRoundKeepsItsRows(Database db, Flink flink)
      throws SQLException {
    Scenario scenario = Scenario.create(db.grant("TRIGGER")).addUsers(1, 3);
    db.execute(
        "ALTER TABLE user DROP PRIMARY KEY",
        "CREATE TABLE other LIKE user",
        "ALTER TABLE other MODIFY name VARCHAR(200), MODIFY age BIGINT",
        "INSERT INTO other (id, name) VALUES (98, 'foreign'), (99, 'foreign')");
    flink.start(scenario.mirror());
    scenario.awaitRounds(2);

    try (Connection connection = db.connect()) {
      Sql.execute(connection, "LOCK TABLES user WRITE");
      scenario.awaitBlocked("SELECT COUNT%");
      db.execute("RENAME TABLE user_copy TO away, other TO user_copy");
    }
    scenario.awaitWaiting("user_copy");

    assertThat(db.query("SELECT id FROM user_copy").column()).containsExactly("98", "99");
  }

  /** The test plays the newer job, which takes over while a writer still holds an old read. */
  @Test
  void aWriterOfAnAbandonedAttemptCommitsNothing(Database db, Flink flink) throws SQLException {
    Scenario scenario = Scenario.create(db).addUsers(1, 1);
    RunningJob zombie = flink.job().noRestarts().start(scenario.mirror());
    scenario.awaitConverged();

    try (Connection newer = scenario.uncommitted("UPDATE user_copy SET name = 'newer read'");
        Statement statement = newer.createStatement()) {
      db.execute("UPDATE user SET name = 'older read'");
      Query waiting = db.query("SELECT COUNT(*) FROM performance_schema.data_lock_waits");
      Await.until("the writer to wait for the row", () -> waiting.number() > 0);
      statement.execute("UPDATE flink_periodic_rounds SET attempt = attempt + 1");
      newer.commit();
    }

    assertThat(zombie.awaitFailure()).hasStackTraceContaining("Another job has begun a round");
    assertThat(db.query("SELECT name FROM user_copy").text()).isEqualTo("newer read");
  }
}
