package dev.flinkmysql.twopc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.json.JsonValue.Kind;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Recognises change events. Their own fields, such as id, type and ts, have the names of common
 * columns, while the row is nested inside.
 */
final class Envelopes {
  private static final Set<String> DEBEZIUM_OPERATIONS = Set.of("c", "r", "u", "d", "t", "m");
  private static final Set<String> CHANGES = Set.of("insert", "update", "delete");

  /** All that Flink's own canal-json and maxwell-json formats write. */
  private static final Set<String> SHORT_FORM = Set.of("data", "old", "type");

  private Envelopes() {}

  /** Spares most messages a look at their values. */
  static boolean isPossible(List<String> names) {
    return names.contains("op")
        || has(names, "schema", "payload")
        || has(names, "type", "data")
        || has(names, "type", "database");
  }

  /** A table with columns for the envelope itself is an archive of events, and may have them. */
  static void reject(JsonObject json, List<String> columns) throws BadRecord {
    List<String> names = json.names();
    List<String> taken = columns.stream().map(JsonObject::fold).toList();
    if (isDebezium(json) && !has(taken, "op", "after")) {
      throw rejection("Debezium");
    }
    JsonValue payload = field(json, "payload");
    if (names.contains("schema")
        && !has(taken, "schema", "payload")
        && isObject(payload)
        && isDebezium(JsonObject.parse(payload.text().getBytes(UTF_8)).orElseThrow())) {
      throw rejection("Debezium");
    }

    String type = field(json, "type").text().toLowerCase(Locale.ROOT);
    JsonValue data = field(json, "data");
    boolean change = CHANGES.contains(type) && data.kind() == Kind.NESTED;
    boolean canal = names.contains("isDdl") || (change && !isObject(data));
    boolean longForm =
        has(names, "database", "type")
            && (canal || change || type.matches("(bootstrap|table|database)-[a-z]+"));
    if (longForm
        ? !has(taken, "data", "table")
        : change && SHORT_FORM.containsAll(names) && !taken.contains("data")) {
      throw rejection(canal ? "Canal" : "Maxwell");
    }
  }

  /** A truncation has no row, only a source. */
  private static boolean isDebezium(JsonObject json) {
    return DEBEZIUM_OPERATIONS.contains(field(json, "op").text())
        && (isObject(field(json, "before"))
            || isObject(field(json, "after"))
            || (isObject(field(json, "source")) && json.names().contains("ts_ms")));
  }

  private static BadRecord rejection(String tool) {
    return new BadRecord(
        "the message is a %s change event, not a row. job-sql applies change events, with 'format' = '%s-json'"
            .formatted(tool, tool.toLowerCase(Locale.ROOT)));
  }

  private static JsonValue field(JsonObject json, String name) {
    int at = json.names().indexOf(name);
    return at < 0 ? new JsonValue(Kind.NULL, "null") : json.value(at);
  }

  private static boolean isObject(JsonValue value) {
    return value.kind() == Kind.NESTED && value.text().startsWith("{");
  }

  private static boolean has(List<String> names, String... wanted) {
    return Stream.of(wanted).allMatch(names::contains);
  }
}
