package dev.flinkmysql.twopc;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.json.JsonObject;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Counts the fields that no column takes, and has each subtask name each of them once. */
final class UnknownFields implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Messages can invent names without end. */
  private static final int MOST_NAMES = 100;

  private static final int LONGEST_NAME = 64;

  private final Set<String> known;
  private final Set<String> named = new HashSet<>();
  private transient @Nullable Counter count;

  UnknownFields(List<String> columns) {
    known = columns.stream().map(JsonObject::fold).collect(Collectors.toSet());
  }

  void open(MetricGroup metrics) {
    count = metrics.counter("unknownFields");
  }

  void note(JsonObject json) {
    for (String name : json.names()) {
      if (!known.contains(name)) {
        Objects.requireNonNull(count).inc();
        String shown = name.substring(0, Math.min(name.length(), LONGEST_NAME));
        if (named.size() < MOST_NAMES && named.add(shown)) {
          Progress.say("No column takes the field '" + shown + "'. It is left out.");
        }
      }
    }
  }
}
