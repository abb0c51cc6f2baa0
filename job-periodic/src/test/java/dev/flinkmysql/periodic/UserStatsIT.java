package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** After each round, user_stats equals {@link Scenario#expectedUserStats}. */
@FlinkMySqlTest
class UserStatsIT {
  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db).addUsers(1, 2_000);
  }

  @Test
  void groupsComeChangeAndGo() {
    db.execute(
        "INSERT INTO user (id, age) VALUES (-1, NULL), (-2, NULL), (-3, -4), (-4, 2147483647), (-5, 2147483646)");
    flink.start(scenario.analysis());
    assertCorrectAfterOneRound();

    db.execute(
        "DELETE FROM user WHERE age BETWEEN 20 AND 29", "UPDATE user SET age = 120 WHERE id = 1");
    assertCorrectAfterOneRound();

    db.execute("DELETE FROM user");
    assertCorrectAfterOneRound();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSingleRoundWritesItsResultBeforeTheJobEnds() {
    flink.start(scenario.analysis("--rounds", "1")).awaitFinished();

    assertThat(scenario.userStats()).hasSameRowsAs(scenario.expectedUserStats());
  }

  /** The source stands still, so any other content of the table is part of a round, or of two. */
  @Test
  void readersSeeOnlyWholeRoundsThroughCrashes() {
    RunningJob job = flink.start(scenario.analysis("--interval", "0"));
    scenario.awaitRounds(1);
    Set<Row> whole = Set.copyOf(scenario.expectedUserStats().rows());
    List<Runnable> faults =
        List.of(
            flink::killTaskManager, db::killJobConnections, () -> flink.failOverJobManager(job));

    for (Runnable fault : faults) {
      job.checkpoint();
      fault.run();
      Set<Set<Row>> seen = new HashSet<>();
      long round = scenario.ledger("round").number();
      Await.until(
          "three more rounds",
          () -> {
            for (int i = 0; i < 20; i++) {
              seen.add(Set.copyOf(scenario.userStats().rows()));
            }
            return scenario.ledger("round").number() > round + 3;
          });
      assertThat(seen).containsExactly(whole);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTargetThatHoldsOtherRowsIsRefused() {
    flink.start(scenario.analysis("--rounds", "1")).awaitFinished();
    db.grant("TRIGGER").execute("CREATE TABLE report AS SELECT * FROM user_stats");

    assertThat(RefusalsIT.refusal(scenario.analysisArgs("--target.table", "report")))
        .contains("does not own");
  }

  private void assertCorrectAfterOneRound() {
    scenario.awaitRounds(1);
    assertThat(scenario.userStats()).hasSameRowsAs(scenario.expectedUserStats());
  }
}
