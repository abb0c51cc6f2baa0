package dev.flinkmysql.periodic.rounds;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.TableName;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * Tells the user how fresh the targets are, and which of them wait. It outlives every failover,
 * because Flink keeps the gauge that was first registered under a name.
 */
final class RoundStatus {
  private volatile long freshAsOf = System.currentTimeMillis();
  private final Map<TableName, String> waiting = new ConcurrentHashMap<>();

  void register(MetricGroup metrics) {
    metrics.gauge("lagMillis", () -> System.currentTimeMillis() - freshAsOf);
    metrics.gauge("waitingTables", waiting::size);
  }

  void lag(long millis) {
    freshAsOf = System.currentTimeMillis() - millis;
  }

  /** Prints each reason once. */
  void waits(RoundWork.Waiting table) {
    if (!table.reason().equals(waiting.put(table.target(), table.reason()))) {
      (table.target() + " waits, and other tables go on. " + table.reason())
          .lines()
          .forEach(Progress::say);
    }
  }

  /**
   * Prints the round's line, and forgets the tables that no longer wait. {@code writes} is null if
   * the sink does not report what it wrote.
   */
  void roundEnded(
      long round,
      RoundWork.Reads reads,
      RoundLog.@Nullable Writes writes,
      long startNanos,
      List<RoundWork.Waiting> left) {
    long nanos = System.nanoTime() - startNanos;
    if (left.isEmpty()) {
      lag(nanos / 1_000_000);
    }
    waiting.keySet().retainAll(left.stream().map(RoundWork.Waiting::target).toList());
    Progress.say(
        String.format(
            Locale.ROOT,
            "round %d: %,d read%s, %.2f s%s",
            round,
            reads.read(),
            writes == null
                ? ""
                : String.format(
                    Locale.ROOT,
                    ", %,d written, %,d deleted, %,d checked",
                    writes.written(),
                    writes.deleted(),
                    reads.checked()),
            nanos / 1e9,
            left.isEmpty()
                ? ""
                : left.stream()
                    .map(t -> t.target().name())
                    .collect(joining(", ", "; waiting: ", ""))));
  }
}
