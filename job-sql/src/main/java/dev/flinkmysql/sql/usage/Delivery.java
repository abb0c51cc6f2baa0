package dev.flinkmysql.sql.usage;

import java.util.Map;
import java.util.Set;

/**
 * The sink of one INSERT, and what it makes of a row that it is sent twice, as after a restart.
 *
 * @param options those of the table's WITH clause
 */
record Delivery(String table, Map<String, String> options, boolean hasKey, boolean overwrites) {
  private static final String GUARANTEE = "sink.delivery-guarantee";

  boolean isInMySql() {
    return Set.of("jdbc", "mysql-2pc").contains(connector());
  }

  boolean storesRows() {
    return !Set.of("print", "blackhole").contains(connector());
  }

  /** Whether the sink commits with Flink's checkpoints, or stores nothing. */
  boolean exactlyOnce() {
    return options.containsKey(GUARANTEE)
        ? options.get(GUARANTEE).equalsIgnoreCase("exactly-once")
        : isInMySql() || !storesRows() || connector().equals("filesystem");
  }

  /** Whether the second row replaces the first. Two connectors take a key, and still append. */
  boolean byKey() {
    return hasKey && !Set.of("kafka", "filesystem").contains(connector());
  }

  /** How the sink can be kept from storing both rows. */
  String advice() {
    return switch (connector()) {
      case "jdbc" ->
          "Remove its '%s', or give it a PRIMARY KEY, in MySQL and in Flink.".formatted(GUARANTEE);
      case "kafka", "upsert-kafka" ->
          "Give it '%s' = 'exactly-once' and a 'sink.transactional-id-prefix'. After a crash, start the job again before Kafka's transaction timeout (15 minutes by default), or its last rows can be lost."
              .formatted(GUARANTEE);
      default -> "See whether the connector " + connector() + " can write exactly once.";
    };
  }

  private String connector() {
    return options.getOrDefault("connector", "");
  }
}
