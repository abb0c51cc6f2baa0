package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a stream costs MySQL: whole processes with default settings, beside their peers. */
record WritesBench(Database db, Topic topic, int messages) {
  static final String FIELDS =
      "id BIGINT, customer STRING, amount DECIMAL(12, 2), status STRING, created TIMESTAMP(3), note STRING";
  static final String TOTALS =
      "INSERT INTO totals SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer";
  private static final int KEYS = 100_000;
  private static final int ROUNDS = 2;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS", Locale.ROOT);

  private record Order(int id, String customer, int cents, String status) {
    /** Every second key is skewed: each tenfold range of keys gets as many orders as the next. */
    static Order number(int id) {
      SplittableRandom random = new SplittableRandom(id);
      int key =
          random.nextBoolean() ? random.nextInt(KEYS) : (int) Math.pow(KEYS, random.nextDouble());
      String status = List.of("new", "paid", "shipped").get(random.nextInt(3));
      return new Order(id, "customer-" + key, random.nextInt(100_000), status);
    }

    String json() {
      String created = TIME.format(LocalDateTime.of(2026, 1, 2, 0, 0).plusNanos(id * 37_000_000L));
      return """
          {"id":%s,"customer":"%s","amount":%s,"status":"%s","created":"%s","note":"order %1$s of the shop"}"""
          .formatted(id, customer, BigDecimal.valueOf(cents, 2), status, created);
    }
  }

  static void run(Database db, int messages) {
    try (Topic topic = Topic.create(2)) {
      topic.send(messages, id -> Order.number(id).json());
      WritesBench bench = new WritesBench(db, topic, messages);
      System.out.printf(
          Locale.ROOT,
          "%n== %,d messages over %,d keys%n| Program | Seconds | MySQL's CPU, s | Binary log, MB |%n",
          messages,
          KEYS);
      for (int round = 0; round < ROUNDS; round++) {
        bench.measure("GROUP BY, tuned stock with mini-batch", "totals", bench.peer("stock"));
        bench.measure("GROUP BY, job-sql", "totals", bench.sql(TOTALS));
        bench.measure("GROUP BY, a plain loop", "totals", bench.peer("totals"));
        bench.measure("Append, a plain loop", "log", bench.peer("log"));
        bench.measure("Append, job-sql", "log", bench.sql("INSERT INTO log SELECT * FROM orders"));
        bench.measure(
            "Append, job-2pc", "log", bench.ours("2pc", topic.args("--target.table=log")));
      }
    }
  }

  private ChildProcess.Builder sql(String insert) {
    String script =
        "USE CATALOG mysql; CREATE TEMPORARY TABLE orders (%s) %s; %s"
            .formatted(FIELDS, Scripts.kafka(topic, "json"), insert);
    return ours("sql", "--file", Scripts.file(script).toString());
  }

  /** Each run gets a folder of its own, and so finds no state. */
  private ChildProcess.Builder ours(String job, String... args) {
    return ChildProcess.binRun(job).args(db.args(args)).directory(Scripts.file("").getParent());
  }

  private ChildProcess.Builder peer(String name) {
    return ChildProcess.java(WritesPeers.class)
        .jvmFlags("-Xmx2g", "-XX:TieredStopAtLevel=4")
        .args(
            name,
            db.url(),
            db.username(),
            db.password(),
            topic.server().bootstrapServers(),
            topic.name());
  }

  private void measure(String name, String table, ChildProcess.Builder program) {
    db.query("SHOW TABLES").column().forEach(old -> db.execute("DROP TABLE " + old));
    db.execute(
        "CREATE TABLE totals (customer VARCHAR(40) PRIMARY KEY, n BIGINT, amount DECIMAL(20, 2))",
        """
        CREATE TABLE log (id BIGINT PRIMARY KEY, customer VARCHAR(40), amount DECIMAL(12, 2),
          status VARCHAR(10), created DATETIME(3), note VARCHAR(100))""",
        "RESET BINARY LOGS AND GTIDS");
    Query lastOrder = lastOrderIn(table);
    String count = table.equals("log") ? "COUNT(*)" : "SUM(n)";
    Query all = db.query("SELECT IFNULL(%s, 0) FROM %s".formatted(count, table));
    Duration cpu = serverCpu();
    Duration time;
    try (ChildProcess job = program.start()) {
      Callable<Boolean> done =
          () -> {
            assertThat(job.isAlive()).as(job::output).isTrue();
            return lastOrder.number() == 2 && all.number() == messages;
          };
      time = Benchmark.time(() -> Await.until(name, Duration.ofMinutes(10), done));
      cpu = serverCpu().minus(cpu);
    }
    assertThat(db.query("SELECT ROUND(SUM(amount) * 100) FROM " + table))
        .hasRows(row(orders().mapToLong(Order::cents).sum()));
    System.out.printf(
        Locale.ROOT,
        "| %s | %.1f | %.1f | %.1f |%n",
        name,
        time.toMillis() / 1e3,
        cpu.toMillis() / 1e3,
        binaryLog() / 1e6);
  }

  /** Counts the last order of each partition. Counting all rows would take the server's CPU. */
  private Query lastOrderIn(String table) {
    if (table.equals("log")) {
      return db.query("SELECT COUNT(*) FROM log WHERE id >= ?", messages - 2);
    }
    List<Object> totals = new ArrayList<>();
    for (int id : List.of(messages - 2, messages - 1)) {
      String customer = Order.number(id).customer();
      totals.add(customer);
      totals.add(orders().filter(order -> order.customer().equals(customer)).count());
    }
    String one = "(SELECT COUNT(*) FROM totals WHERE customer = ? AND n = ?)";
    return db.query("SELECT " + one + " + " + one, totals.toArray());
  }

  private Stream<Order> orders() {
    return IntStream.range(0, messages).mapToObj(Order::number);
  }

  private Duration serverCpu() {
    try {
      String pid = Files.readString(Path.of(db.query("SELECT @@pid_file").text())).strip();
      return ProcessHandle.of(Long.parseLong(pid))
          .orElseThrow()
          .info()
          .totalCpuDuration()
          .orElseThrow();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private long binaryLog() {
    try (Connection connection = db.connect()) {
      return Sql.query(connection, "SHOW BINARY LOGS", log -> log.getLong(2)).stream()
          .reduce(0L, Long::sum);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
