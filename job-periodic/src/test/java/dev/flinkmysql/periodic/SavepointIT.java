package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Savepoints of a released version, with the tables that belong to them. Never record them again: a
 * new format adds a folder beside the old one.
 */
@FlinkMySqlTest
class SavepointIT {
  private static final Path FORMAT_1 = Path.of("src/test/resources/savepoints/format-1");

  private Database db;
  private Scenario scenario;

  @BeforeEach
  void loadTheTargetsAndChangeTheSource(Database db) {
    this.db = db;
    scenario = Scenario.create(db).addUsers(1, 3);
    db.load(FORMAT_1.resolve("tables.sql")).execute("DELETE FROM user WHERE id = 2");
  }

  @Test
  void theMirrorGoesOn(Flink flink) {
    flink
        .job()
        .parallelism(3)
        .restore(savepoint("mirror"))
        .start(scenario.mirror("--rounds=1"))
        .awaitFinished();

    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    assertThat(roundOf("user_copy")).isEqualTo(2);
  }

  @Test
  void theAnalysisGoesOn(Flink flink) {
    flink
        .job()
        .parallelism(3)
        .restore(savepoint("analysis"))
        .start(scenario.analysis("--rounds=1"))
        .awaitFinished();

    assertThat(scenario.userStats()).hasSameRowsAs(scenario.expectedUserStats());
    assertThat(roundOf("user_stats")).isEqualTo(2);
  }

  private static String savepoint(String name) {
    return FORMAT_1.resolve(name).toAbsolutePath().toString();
  }

  private long roundOf(String target) {
    return db.query("SELECT round FROM flink_periodic_rounds WHERE target_table = ?", target)
        .number();
  }
}
