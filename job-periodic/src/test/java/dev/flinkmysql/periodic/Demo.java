package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;

/** {@code bin/demo periodic}: a mirror and an analysis follow a table that changes. */
public final class Demo {
  private Demo() {}

  public static void main(String[] args) {
    try (Database db = Database.create();
        Flink flink = Flink.create()) {
      Scenario scenario = Scenario.create(db);
      db.execute(
          "INSERT INTO user (id, name, age) VALUES (1, 'Ada', 36), (2, '李雷', 31), (3, 'Omar', 58)");
      flink.start(scenario.mirror("--interval", "3 s"));
      flink.start(scenario.analysis("--interval", "3 s"));
      show(scenario);

      String changes =
          """
          INSERT INTO user (id, name, age) VALUES (4, 'Zoë', NULL);
          UPDATE user SET age = 40 WHERE id = 1;
          DELETE FROM user WHERE id = 3;
          """;
      Console.heading("An insert, an update and a delete");
      System.out.print(changes);
      db.execute(changes);
      show(scenario);

      Console.heading("How fresh each target is");
      scenario
          .ledger("target_table, round, started_at, rows_read, rows_written, rows_deleted")
          .print();
    }
  }

  private static void show(Scenario scenario) {
    scenario.awaitRounds(1);
    assertThat(scenario.db().table("user_copy")).hasSameRowsAs(scenario.db().table("user"));
    assertThat(scenario.userStats()).hasSameRowsAs(scenario.expectedUserStats());
    for (String table : new String[] {"user", "user_copy", "user_stats"}) {
      Console.heading(table);
      scenario.db().table(table).print();
    }
  }
}
