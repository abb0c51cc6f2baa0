package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Topic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Generated input for {@link RandomQuery}. The tables {@code orders} and {@code people} have
 * inserts, updates and deletes, and {@code clicks} only has inserts. Each change goes to Kafka, and
 * the rows that result go to a MySQL table of the same name.
 *
 * <p>Time is divided into phases. The looked-up table {@code dimension} changes only between two
 * phases, and {@code dimension_history} has its rows in each phase. The table {@code fixed} never
 * changes.
 */
final class RandomChanges implements AutoCloseable {
  /** The ways to declare a changelog. */
  enum Source {
    DEBEZIUM_WITH_KEY,
    DEBEZIUM_WITHOUT_KEY,
    UPSERT_KAFKA
  }

  private static final int GROUPS = 6;
  private static final Map<String, Integer> KEYS = Map.of("orders", 40, "people", 8);
  private static final List<String> TABLES = List.of("orders", "people", "clicks");

  private record Line(int k, int g, @Nullable Integer v, int phase) {
    String json() {
      return "{\"k\": %s, \"g\": %s, \"v\": %s}".formatted(k, g, v);
    }

    String sql() {
      return "(%s, %s, %s, %s)".formatted(k, g, v, phase);
    }
  }

  private final Random random;
  private final Database db;
  private final Map<String, Map<Integer, Line>> rows = new HashMap<>();
  private final Map<String, Topic> events = new HashMap<>();
  private final Map<String, Topic> upserts = new HashMap<>();
  private final Map<String, Long> sent = new HashMap<>();
  private int phase;

  RandomChanges(Random random, Database db) {
    this.random = random;
    this.db = db;
    for (String table : TABLES) {
      db.execute("CREATE TABLE %s (k BIGINT, g BIGINT, v BIGINT, phase INT)".formatted(table));
      rows.put(table, new HashMap<>());
      events.put(table, Topic.create(2));
    }
    KEYS.keySet().forEach(table -> upserts.put(table, Topic.create(2)));
    db.execute(
        """
        CREATE TABLE dimension (id BIGINT PRIMARY KEY, cust BIGINT, city BIGINT, cap BIGINT, KEY (cust));
        CREATE TABLE dimension_history (id BIGINT, cust BIGINT, city BIGINT, cap BIGINT, phase INT);
        CREATE TABLE fixed LIKE dimension""");
    fill("fixed");
    nextPhase();
  }

  String declaration(String table, String name, Source source) {
    boolean changelog = KEYS.containsKey(table);
    String key =
        changelog && source != Source.DEBEZIUM_WITHOUT_KEY ? "PRIMARY KEY NOT ENFORCED" : "";
    String options =
        changelog && source == Source.UPSERT_KAFKA
            ? """
            WITH ('connector' = 'upsert-kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
              'key.format' = 'json', 'value.format' = 'json')"""
                .formatted(
                    upserts.get(table).name(), upserts.get(table).server().bootstrapServers())
            : Scripts.kafka(events.get(table), changelog ? "debezium-json" : "json");
    return "CREATE TEMPORARY TABLE %s (k BIGINT %s, g BIGINT, v BIGINT, pt AS PROCTIME()) %s"
        .formatted(name, key, options);
  }

  /** Whether a checkpoint holds all that was sent to this table, by the offsets of this group. */
  boolean isReadBy(String table, String group) {
    long read = events.get(table).committed(group);
    read += upserts.containsKey(table) ? upserts.get(table).committed(group) : 0;
    return read == sent.getOrDefault(table, 0L);
  }

  void nextPhase() {
    phase++;
    fill("dimension");
    db.execute("INSERT INTO dimension_history SELECT *, %s FROM dimension".formatted(phase));
  }

  private void fill(String table) {
    db.execute("DELETE FROM " + table);
    for (int id = 0; id < GROUPS; id++) {
      if (random.nextInt(5) > 0) {
        String insert = "INSERT INTO " + table + " VALUES (?, ?, ?, ?)";
        db.update(insert, id, random.nextInt(GROUPS), random.nextInt(4), random.nextInt(6));
      }
    }
  }

  void send(int changes) {
    for (int i = 0; i < changes; i++) {
      String table = List.of("orders", "orders", "orders", "people", "clicks").get(i % 5);
      if (KEYS.containsKey(table)) {
        change(table, random.nextInt(KEYS.get(table)));
      } else {
        Line click = line(rows.get(table).size(), null);
        rows.get(table).put(click.k(), click);
        // The clicks of one group stay in order, so that it has a first and a last one.
        events.get(table).sendKeyed("" + click.g(), click.json());
      }
      sent.merge(table, 1L, Long::sum);
    }
    rows.forEach(this::store);
  }

  private void change(String table, int k) {
    Line before = rows.get(table).remove(k);
    Line after = before != null && random.nextInt(3) == 0 ? null : line(k, before);
    if (after != null) {
      rows.get(table).put(k, after);
    }
    String key = "{\"k\": %s}".formatted(k);
    String event =
        "{\"before\": %s, \"after\": %s, \"op\": \"%s\"}"
            .formatted(json(before), json(after), before == null ? "c" : after == null ? "d" : "u");
    events.get(table).sendKeyed(key, event);
    upserts.get(table).sendKeyed(key, json(after));
  }

  /**
   * Flink may drop an update that changes no column in use, and then does not look the row up
   * again. So the first update of a row in a new phase always changes the looked-up column.
   */
  private Line line(int k, @Nullable Line before) {
    int g = random.nextInt(GROUPS);
    if (before != null && before.phase() < phase && g == before.g()) {
      g = (g + 1) % GROUPS;
    }
    return new Line(k, g, random.nextInt(8) == 0 ? null : random.nextInt(10), phase);
  }

  private static @Nullable String json(@Nullable Line line) {
    return line == null ? null : line.json();
  }

  private void store(String table, Map<Integer, Line> lines) {
    db.execute("DELETE FROM " + table);
    if (!lines.isEmpty()) {
      String values = lines.values().stream().map(Line::sql).collect(Collectors.joining(", "));
      db.execute("INSERT INTO " + table + " VALUES " + values);
    }
  }

  @Override
  public void close() {
    events.values().forEach(Topic::close);
    upserts.values().forEach(Topic::close);
  }
}
