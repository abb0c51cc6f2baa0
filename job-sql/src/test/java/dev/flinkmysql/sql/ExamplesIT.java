package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_TIME;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalTime;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class ExamplesIT {
  static final Path EXAMPLES = Path.of("examples").toAbsolutePath();
  static final List<Row> SLICED =
      List.of(row("hello", 1, "Lee"), row("你好", 2, "王小明"), row("smile", 3, "a😀b"));
  static final List<Row> TOTALS =
      List.of(row("Alice", 30), row("李雷", 85), row("Bob", 70), row("Max", 4_000_000_000L));

  static final List<String> ORDERS =
      List.of(
          """
      {"id": 7, "at": 1767323045000, "buyer": {"email": "ANN@example.com"}, \
      "items": [{"sku": "TEA", "quantity": 2}, {"sku": "CAKE", "quantity": 1}]}""",
          """
      {"id": 8, "at": 1767323046500, "items": [{"sku": "NEW", "quantity": 1}]}""");
  static final List<Row> ORDER_LINES =
      List.of(
          row(7, "1767323045.000", "Oslo", "TEA", "7.00"),
          row(7, "1767323045.000", "Oslo", "CAKE", "4.25"),
          row(8, "1767323046.500", null, "NEW", null));
  static final String ORDER_LINES_QUERY =
      "SELECT order_id, UNIX_TIMESTAMP(ordered_at), city, sku, amount FROM order_lines";
  static final List<String> CHANGES =
      List.of(
          change("c", null, account(1, "north", 10)),
          change("c", null, account(2, "south", 20)),
          change("c", null, account(3, "south", 40)),
          change("u", account(1, "north", 10), account(1, "south", 15)),
          change("u", account(1, "north", 10), account(1, "south", 15)),
          change("d", account(3, "south", 40), null));

  private Database db;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database) {
    db = createTables(database);
    scripts = new Scripts(flink, db);
  }

  static Database createTables(Database db) {
    return db.grant(Scripts.PRIVILEGES).load(EXAMPLES.resolve("mysql-tables.sql"));
  }

  /** The arguments that example 4 needs beside its file. */
  static String[] kafka(Topic topic) {
    return new String[] {
      "--kafka.bootstrap-servers", topic.server().bootstrapServers(), "--var.topic", topic.name()
    };
  }

  static String click(String site, String time) {
    return "{\"site\": \"%s\", \"time\": \"2026-01-02 %s\"}".formatted(site, time);
  }

  @Test
  void inlineRowsInSql() {
    assertThat(Scripts.rows(scripts.run(EXAMPLES.resolve("1-inline-rows.sql")))).isEqualTo(SLICED);
    assertThat(db.table("my_sink")).hasRows(SLICED);
  }

  @Test
  @Tag(Tags.SMOKE)
  void students() {
    db.execute("INSERT INTO student_total VALUES ('Alice', 1)");

    String output = scripts.run(EXAMPLES.resolve("2-students.sql"));

    assertThat(Scripts.rows(output.split("rows", 2)[0]))
        .containsExactly(row(1, "Alice", 10), row(1, "Alice", 20), row(9, "李雷", 85));
    assertThat(db.table("student_total")).hasRows(TOTALS);
  }

  @Test
  void kafkaWindowsKeepLateClicksAndSurviveBadMessagesAndALostConnection(@Partitions(1) Topic topic)
      throws IOException {
    topic.send(
        click("a", "03:04:05"),
        "not json",
        "{\"site\": \"a\", \"time\": \"soon\"}",
        "{}",
        "{\"site\": \"a\"}",
        click("a", "03:04:06").replace("2026", "2962"),
        click("a", "03:04:59"),
        click("b", "03:04:30"),
        click("a", "03:05:04.999"));
    topic.sendTombstone();
    assertThat(
            scripts.refusal(
                Files.readString(EXAMPLES.resolve("4-kafka-windows.sql"))
                    .replace("${topic}", "typo"),
                kafka(topic)))
        .contains("has no topic 'typo'");
    RunningJob job = scripts.start(EXAMPLES.resolve("4-kafka-windows.sql"), kafka(topic)).job();
    Row a = row("2026-01-02 03:04:00", "a", 2);
    Row b = row("2026-01-02 03:04:00", "b", 1);
    assertThat(db.table("clicks_per_minute")).eventuallyHasRows(a, b);

    assertThat(db.query("SELECT kafka_offset FROM dead_letters"))
        .hasRows(row(1), row(2), row(3), row(4), row(5));
    assertThat(job.metric("deadLetters")).isEqualTo(5);
    assertThat(db.killJobConnections()).isPositive();
    // The watermark has just reached the last millisecond of the first minute.
    topic.send(click("a", "03:04:59.999"), click("a", "03:05:00"), click("a", "03:07:00"));

    assertThat(db.table("clicks_per_minute"))
        .eventuallyHasRows(a, b, row("2026-01-02 03:05:00", "a", 2));

    // Both clicks are older than the watermark, but the minute of the first is still open.
    topic.send(click("b", "03:06:10"), click("b", "03:05:59"));
    assertThat(db.table("late_clicks"))
        .eventuallyHasRows(
            row("2026-01-02 03:04:59.999", "a"), row("2026-01-02 03:05:59.000", "b"));
  }

  /** The clicks are up to three minutes out of order, and each reader has its own watermark. */
  @Test
  @Tag(Tags.FAULTS)
  void eachClickIsEitherCountedOrKeptAsLateAlsoAfterARestart(@Partitions(4) Topic topic) {
    RunningJob job = scripts.start(EXAMPLES.resolve("4-kafka-windows.sql"), kafka(topic)).job();
    Random random = new Random(1);
    LocalTime start = LocalTime.of(3, 0);
    for (int minute = 0; minute < 5; minute++) {
      LocalTime now = start.plusMinutes(minute);
      topic.send(
          2_000, i -> click("a", ISO_LOCAL_TIME.format(now.plusSeconds(random.nextInt(180)))));
      job.awaitCheckpoint();
    }
    // Late clicks are the first that the job reads after its restart.
    scripts.flink().killTaskManager();
    topic.send(100, i -> click("a", "03:00:00"));
    job.awaitRestarts(1);
    topic.send(4, i -> click("last", "04:00:00"));

    assertThat(
            db.query(
                "SELECT (SELECT SUM(clicks) FROM clicks_per_minute) + COUNT(*), COUNT(*) > 0 FROM late_clicks"))
        .eventuallyHasRows(row(10_100, 1));
  }

  @Test
  void nestedOrders(Topic topic) {
    topic.send(ORDERS);
    scripts.start(EXAMPLES.resolve("5-nested-orders.sql"), kafka(topic));
    assertThat(db.query(ORDER_LINES_QUERY)).eventuallyHasRows(ORDER_LINES);
  }

  @Test
  void changeEvents(@Partitions(1) Topic topic) {
    topic.send(CHANGES.subList(0, 3));
    scripts.start(EXAMPLES.resolve("6-debezium.sql"), kafka(topic));
    assertThat(db.table("branch_totals"))
        .eventuallyHasRows(row("north", "10.00"), row("south", "60.00"));

    topic.send(CHANGES.subList(3, CHANGES.size()));
    topic.sendTombstone();
    assertThat(db.table("branch_totals")).eventuallyHasRows(row("south", "35.00"));
    assertThat(db.table("accounts"))
        .eventuallyHasRows(row(1, "south", "15.00"), row(2, "south", "20.00"));
  }

  /** As Debezium sends it by default, but without the fields that say where in the log it is. */
  private static String change(String op, String before, String after) {
    String row =
        """
        {"type":"struct","fields":[{"type":"int32","field":"id"},{"type":"string","field":"branch"},\
        {"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},\
        "field":"balance"}],"field":"%s"}""";
    return """
        {"schema":{"type":"struct","fields":[%s,%s]},"payload":{"before":%s,"after":%s,\
        "source":{"db":"bank","table":"accounts"},"op":"%s"}}"""
        .formatted(row.formatted("before"), row.formatted("after"), before, after, op);
  }

  private static String account(int id, String branch, int balance) {
    String cents =
        Base64.getEncoder().encodeToString(BigInteger.valueOf(100L * balance).toByteArray());
    return "{\"id\":%s,\"branch\":\"%s\",\"balance\":\"%s\"}".formatted(id, branch, cents);
  }
}
