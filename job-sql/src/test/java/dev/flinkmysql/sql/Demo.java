package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.LessonsIT.click;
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

/** {@code bin/demo sql}: the four lessons. */
public final class Demo {
  private Demo() {}

  public static void main(String[] args) throws IOException {
    try (Database db = LessonsIT.createTables(Database.create());
        Topic topic = Topic.create(1);
        Flink flink = Flink.create()) {
      Scripts scripts = new Scripts(flink, db);

      Console.heading("Lesson 1: inline rows through a Java function");
      showAndRun(scripts, "1-inline-rows.sql");
      db.execute("TRUNCATE my_sink");
      Console.heading("Lesson 1 with the Table API: lessons/InlineRows.java");
      flink.job().run(() -> InlineRows.main(db.args()));
      db.query("SELECT * FROM my_sink ORDER BY `count`").print();
      assertThat(db.table("my_sink")).hasRows(LessonsIT.SLICED);

      Console.heading("Lesson 2: a filter, a view and totals over student2");
      db.table("student2").print();
      showAndRun(scripts, "2-students.sql");
      assertThat(db.table("student_total")).hasRows(LessonsIT.TOTALS);

      Console.heading(
          "Lesson 3: an append stream and a changelog: lessons/AppendAndChangelog.java");
      flink.job().run(() -> AppendAndChangelog.main(db.args()));

      Console.heading("Lesson 4: clicks per minute, from Kafka: examples/4-kafka-windows.sql");
      List<String> clicks =
          List.of(
              click("a.example", "03:04:05"),
              click("b.example", "03:04:30"),
              "not JSON",
              click("a.example", "03:04:59"),
              click("a.example", "03:05:10"));
      clicks.forEach(System.out::println);
      topic.send(clicks);
      scripts.start(Path.of("examples", "4-kafka-windows.sql"), LessonsIT.kafka(topic));
      assertThat(db.table("clicks_per_minute"))
          .eventuallyHasRows(
              row("2026-01-02 03:04:00", "a.example", 2),
              row("2026-01-02 03:04:00", "b.example", 1));
      db.table("clicks_per_minute").print();
      System.out.println("The minute 03:05 stays open until a later click arrives.");
    }
  }

  private static void showAndRun(Scripts scripts, String name) throws IOException {
    Path script = Path.of("examples", name);
    System.out.println("\n" + Files.readString(script));
    System.out.print(scripts.run(script));
  }
}
