package dev.flinkmysql.twopc;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.Message;
import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Counts the fields that no column takes, and has each subtask name each of them once. */
final class UnknownFields implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Messages can invent names without end. */
  private static final int MOST_NAMES = 100;

  private static final int LONGEST_NAME = 64;

  private final Set<String> named = new HashSet<>();

  /** The last offset that was counted in each partition, as a message may be mapped again. */
  private final Map<Integer, Long> counted = new HashMap<>();

  private transient @Nullable Counter count;

  void open(MetricGroup metrics) {
    count = metrics.counter("unknownFields");
  }

  void note(Message message, List<String> names) {
    if (count != null && counted.getOrDefault(message.partition(), -1L) < message.offset()) {
      counted.put(message.partition(), message.offset());
      count.inc(names.size());
    }
    for (String name : names) {
      String shown = name.substring(0, Math.min(name.length(), LONGEST_NAME));
      if (named.size() < MOST_NAMES && named.add(shown)) {
        Progress.say("No column takes the field '" + shown + "'. It is left out.");
      }
    }
  }
}
