package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.ExamplesIT.click;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.sql.lessons.AppendAndChangelog;
import dev.flinkmysql.sql.lessons.InlineRows;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** {@code bin/demo sql}: the two lessons, and then the example scripts. */
public final class Demo {
  private Demo() {}

  public static void main(String[] args) throws IOException {
    try (Database db = ExamplesIT.createTables(Database.create());
        Topic topic = Topic.create(1);
        Topic orders = Topic.create(1);
        Topic changes = Topic.create(1);
        Flink flink = Flink.create()) {
      Scripts scripts = new Scripts(flink, db);

      Console.heading("Lesson: inline rows and a function: lessons/InlineRows.java");
      flink.job().run(() -> InlineRows.run(db.url(), db.username(), db.password()));
      db.query("SELECT * FROM my_sink ORDER BY `count`").print();
      assertThat(db.count("my_sink")).isEqualTo(4);
      db.execute("TRUNCATE my_sink");

      Console.heading("Lesson: an append stream and a changelog: lessons/AppendAndChangelog.java");
      db.table("student2").print();
      flink.job().run(() -> AppendAndChangelog.run(db.url(), db.username(), db.password()));

      Console.heading("Example 1: inline rows through a Java function");
      showAndRun(scripts, "1-inline-rows.sql");
      assertThat(db.table("my_sink")).hasRows(ExamplesIT.SLICED);

      Console.heading("Example 2: a filter, a view and totals over student2");
      showAndRun(scripts, "2-students.sql");
      assertThat(db.table("student_total")).hasRows(ExamplesIT.TOTALS);

      Console.heading("Example 4: clicks per minute, from Kafka: examples/4-kafka-windows.sql");
      List<String> clicks =
          List.of(
              click("a.example", "03:04:05"),
              click("b.example", "03:04:30"),
              "not JSON",
              click("a.example", "03:04:59"),
              click("a.example", "03:05:10"));
      stream(scripts, topic, "4-kafka-windows.sql", clicks);
      assertThat(db.table("clicks_per_minute"))
          .eventuallyHasRows(
              row("2026-01-02 03:04:00", "a.example", 2),
              row("2026-01-02 03:04:00", "b.example", 1));
      db.table("clicks_per_minute").print();
      System.out.println("The minute 03:05 stays open until a later click arrives.");
      db.query("SELECT kafka_offset, reason FROM dead_letters").print();
      String late = click("b.example", "03:04:45");
      System.out.println("A click for the closed minute is kept in late_clicks: " + late);
      topic.send(late);
      assertThat(db.query("SELECT site FROM late_clicks")).eventuallyHasRows(row("b.example"));
      db.table("late_clicks").print();

      Console.heading("Example 5: nested orders and two lookups: examples/5-nested-orders.sql");
      stream(scripts, orders, "5-nested-orders.sql", ExamplesIT.ORDERS);
      assertThat(db.query(ExamplesIT.ORDER_LINES_QUERY)).eventuallyHasRows(ExamplesIT.ORDER_LINES);
      db.table("order_lines").print();

      Console.heading("Example 6: change events and a running total: examples/6-debezium.sql");
      stream(scripts, changes, "6-debezium.sql", ExamplesIT.CHANGES);
      assertThat(db.table("branch_totals")).eventuallyHasRows(row("south", "35.00"));
      db.table("accounts").print();
      db.table("branch_totals").print();

      Console.heading("Example 7: a report that follows its tables");
      showAndRun(new Scripts(flink, ScheduleIT.createTables(db)), "7-revenue.sql");
      db.table("revenue").print();
      String change = "DELETE FROM payment WHERE payment_id IN (2, 4)";
      System.out.println(change);
      db.execute(change);
      scripts.run(ScheduleIT.REVENUE, "--interval", "1 s", "--rounds", "2");
      assertThat(db.table("revenue")).hasSameRowsAs(ScheduleIT.answerOfMySql(db));
      db.table("revenue").print();
    }
  }

  private static void showAndRun(Scripts scripts, String name) throws IOException {
    Path script = Path.of("examples", name);
    System.out.println("\n" + Files.readString(script));
    System.out.print(scripts.run(script));
  }

  private static void stream(Scripts scripts, Topic topic, String name, List<String> messages) {
    messages.forEach(
        message ->
            System.out.println(message.replaceFirst("(\"schema\":).*(,\"payload)", "$1{...}$2")));
    topic.send(messages);
    scripts.start(Path.of("examples", name), ExamplesIT.kafka(topic));
  }
}
