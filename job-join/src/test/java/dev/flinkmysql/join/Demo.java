package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.click;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Topic;

/** {@code bin/demo join}: clicks are enriched while a user changes. */
public final class Demo {
  private Demo() {}

  public static void main(String[] args) {
    try (Database db = Database.create();
        Topic topic = Topic.create(1);
        Flink flink = Flink.create()) {
      Scenario scenario = Scenario.create(db, topic);
      Console.heading("The users");
      db.table("user_data_for_join").print();
      flink.start(scenario.job(Api.SQL));

      Console.heading("Three clicks. Carol is not a user yet");
      send(
          topic,
          click("alice", "a.example"),
          click("JOSE", "b.example"),
          click("carol", "c.example"));
      showRows(db, 3);

      Console.heading("Alice has a birthday, Carol signs up, and both click again");
      db.execute(
          "UPDATE user_data_for_join SET age = 31 WHERE user_name = 'alice'",
          "INSERT INTO user_data_for_join VALUES (3, 'carol', 25, 'f')");
      send(topic, click("alice", "d.example"), click("carol", "e.example"));
      showRows(db, 5);

      Console.heading("A bad message becomes a dead letter, and the job goes on");
      send(topic, "{\"user\": \"alice\", \"site\": \"f.example\"}");
      Await.until("the dead letter", () -> db.count("dead_letters") == 1);
      db.query("SELECT kafka_offset, reason FROM dead_letters").print();

      assertThat(scenario.rows())
          .hasRows(
              row("a.example", 1, "alice", 30),
              row("b.example", 2, "José", 41),
              row("c.example", null, "carol", null),
              row("d.example", 1, "alice", 31),
              row("e.example", 3, "carol", 25));
    }
  }

  private static void send(Topic topic, String... messages) {
    System.out.println(String.join("\n", messages));
    topic.send(messages);
  }

  private static void showRows(Database db, int count) {
    Await.until(count + " rows", () -> db.count("wide_table") == count);
    db.query("SELECT kafka_offset, id, site, user_name, age, ts FROM wide_table ORDER BY 1")
        .print();
  }
}
