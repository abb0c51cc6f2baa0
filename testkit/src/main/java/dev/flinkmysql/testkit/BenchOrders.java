package dev.flinkmysql.testkit;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The input of the benchmarks: a table {@code orders}, and the same orders as messages. So MySQL
 * can compute the result that each program must give. The table {@code customers} is for lookups.
 */
@Internal
public final class BenchOrders {
  /** What the orders and their target look like. */
  public enum Shape {
    /** Six columns, and a rising integer key. */
    PLAIN,
    /** Forty columns. */
    WIDE,
    /** A further column with 2 kB of text. */
    LONG_TEXT,
    /** The target has three secondary indexes. */
    INDEXES,
    /** The target's key is a hash, so the rows arrive in no order. */
    RANDOM_KEYS
  }

  private static final int CUSTOMERS = 100_000;

  /** Its value is an expression of the order's number n, and of r, which lies between 0 and 1. */
  private record Column(String name, String type, String value) {
    String json() {
      String quote = type.matches("(BIG)?INT|DECIMAL.*") ? "" : "\"";
      return "'\"%s\":%s', %1$s, '%2$s'".formatted(name, quote);
    }
  }

  private final Database db;
  private final Shape shape;
  private final int rows;
  private final List<Column> columns;
  private @Nullable Topic messages;
  private @Nullable Topic changes;

  BenchOrders(MySqlServer server, Shape shape, int rows) {
    this.db = server.createDatabase();
    this.shape = shape;
    this.rows = rows;
    this.columns = columnsOf(shape);
    fill(
        "orders",
        definitions() + ", PRIMARY KEY (id)",
        rows,
        columns.stream().map(Column::value).collect(joining(", ")));
    fill(
        "customers",
        "customer VARCHAR(40) PRIMARY KEY, city VARCHAR(40), age INT",
        CUSTOMERS,
        "CONCAT('customer-', n - 1), CONCAT('city ', n % 100), n % 80");
  }

  /**
   * Half of the orders have skewed customers: each tenfold range of them gets as many orders as the
   * next. A customer's orders are all even or all odd, so they go to one of the two partitions.
   */
  private static List<Column> columnsOf(Shape shape) {
    String customer = "FLOOR(IF(n %% 4 < 2, r * %1$s, POW(%1$s, r)) / 2)".formatted(CUSTOMERS);
    String created = "TIMESTAMP '2026-01-02 00:00:00' + INTERVAL n * 37000 MICROSECOND";
    List<Column> columns = new ArrayList<>();
    columns.add(new Column("id", "BIGINT", "n"));
    columns.add(
        new Column("customer", "VARCHAR(40)", "CONCAT('customer-', 2 * " + customer + " + n % 2)"));
    columns.add(new Column("amount", "DECIMAL(12, 2)", "CRC32(n) % 100000 / 100"));
    columns.add(
        new Column("status", "VARCHAR(10)", "ELT(1 + CRC32(-n) % 3, 'new', 'paid', 'shipped')"));
    columns.add(new Column("created", "DATETIME(3)", created));
    columns.add(new Column("note", "VARCHAR(100)", "CONCAT('order ', n, ' of the shop')"));
    if (shape == Shape.WIDE) {
      for (int i = 1; i <= 17; i++) {
        columns.add(new Column("number" + i, "INT", "CRC32(n * %s) %% 1000000".formatted(i)));
        columns.add(new Column("word" + i, "VARCHAR(20)", "HEX(CRC32(n + %s))".formatted(i)));
      }
    } else if (shape == Shape.LONG_TEXT) {
      // Different hashes, because repeated text would favour a program that compresses.
      List<String> hashes = new ArrayList<>();
      for (int i = 0; i < 16; i++) {
        hashes.add("SHA2(n * 16 + %s, 512)".formatted(i));
      }
      columns.add(
          new Column(
              "body", "MEDIUMTEXT", "CONCAT_WS(' ', %s)".formatted(String.join(",", hashes))));
    } else if (shape == Shape.RANDOM_KEYS) {
      columns.add(new Column("token", "CHAR(32)", "MD5(n)"));
    }
    return columns;
  }

  private String definitions() {
    return columns.stream().map(c -> c.name() + " " + c.type()).collect(joining(", "));
  }

  /** The last step writes the pages out, so that no timed run pays for that. */
  private void fill(String table, String definition, int count, String values) {
    db.execute(
        """
        SET sql_log_bin = 0;
        CREATE TABLE %s (%s);
        INSERT INTO %1$s
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s)
        SELECT %s FROM (SELECT n, CONV(LEFT(MD5(n), 8), 16, 10) / POW(2, 32) AS r FROM numbers) AS t;
        ANALYZE TABLE %1$s;
        FLUSH TABLES %1$s FOR EXPORT;
        UNLOCK TABLES"""
            .formatted(table, definition, count, values));
  }

  public Database db() {
    return db;
  }

  public int rows() {
    return rows;
  }

  /** A target {@code orders} that must come to hold every order. */
  public BenchTarget copy() {
    String keys =
        switch (shape) {
          case RANDOM_KEYS -> "PRIMARY KEY (token)";
          case INDEXES -> "PRIMARY KEY (id), KEY (customer), KEY (amount), KEY (status, created)";
          default -> "PRIMARY KEY (id)";
        };
    return new BenchTarget(this, "orders", definitions() + ", " + keys, "SELECT * FROM orders");
  }

  /** The same target for a stream. */
  public BenchTarget log() {
    return copy().completeWith(last(shape == Shape.RANDOM_KEYS ? "token" : "id"));
  }

  /** A query for this column of the last orders, which are enough to reach every subtask. */
  public String last(String column) {
    return "SELECT " + column + " FROM orders ORDER BY id DESC LIMIT 64";
  }

  /** Each order as a JSON message. */
  public Topic messages() {
    if (messages == null) {
      messages = send((customer, order) -> order);
    }
    return messages;
  }

  /** Debezium's events for a table that holds each customer's latest order. */
  public Topic changes() {
    if (changes == null) {
      Map<String, String> latest = new HashMap<>();
      changes =
          send(
              (customer, order) -> {
                String before = latest.put(customer, order);
                return """
                    {"before":%s,"after":%s,"source":{"connector":"mysql","db":"shop","table":"latest"},\
                    "op":"%s","ts_ms":1767312000000}"""
                    .formatted(before, order, before == null ? "c" : "u");
              });
    }
    return changes;
  }

  private Topic send(BinaryOperator<String> messageOfCustomerAndOrder) {
    String json = columns.stream().map(Column::json).collect(joining(", ',', "));
    String query = "SELECT customer, CONCAT('{', " + json + ", '}') FROM orders ORDER BY id";
    Topic topic = Topic.create(2);
    Unchecked.run(
        () -> {
          try (Connection connection = db.connect();
              Statement statement = connection.createStatement()) {
            statement.setFetchSize(Integer.MIN_VALUE); // The driver's word for streaming.
            try (ResultSet orders = statement.executeQuery(query)) {
              topic.send(
                  rows,
                  unused ->
                      Unchecked.call(
                          () -> {
                            orders.next();
                            return messageOfCustomerAndOrder.apply(
                                orders.getString(1), orders.getString(2));
                          }));
            }
          }
        });
    return topic;
  }
}
