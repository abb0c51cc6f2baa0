package dev.flinkmysql.common.launch;

import static java.util.Objects.requireNonNull;

import dev.flinkmysql.common.Progress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.jspecify.annotations.Nullable;

/**
 * Prints the progress line of a streaming job in an embedded run, from the metrics of its
 * operators. On a cluster, the user reads the same metrics in Flink. Flink creates this reporter
 * from its service file, so the metrics are kept in a static field.
 */
@Internal
public final class ProgressReporter implements MetricReporter, MetricReporterFactory {
  private static final int PAUSE_SECONDS = 5;
  private static final String LAG = "pendingRecords";
  private static final String DEAD = "deadLetters";
  private static final String SKIPPED = "skippedMessages";
  private static final String WATERMARK = "partitionWatermark";
  private static final String QUIET = "quietMillis";

  /** A partition that holds the watermark is named once it has been quiet for this long. */
  private static final long QUIET_MILLIS = 10_000;

  private static final String HOLDS =
      ". The quiet %s holds the watermark: set 'scan.watermark.idle-timeout', or withIdleness in Java.";

  /** A window join counts each of its two inputs on its own. */
  private static final List<String> LATE =
      List.of("numLateRecordsDropped", "leftNumLateRecordsDropped", "rightNumLateRecordsDropped");

  /** A sink's rows are counted by the first of these metrics that the sink has. */
  private static final List<String> ROWS =
      List.of("rowsCommitted", "rowsWritten", "numRecordsSend");

  /**
   * @param operator is the same for the writer and the committer of one sink
   * @param partition names a Kafka partition, if the metric belongs to one
   */
  private record Label(String metric, String operator, String subtaskId, String partition) {
    Label with(String otherMetric) {
      return new Label(otherMetric, operator, subtaskId, partition);
    }
  }

  /** A restarted task's counters replace its old ones, and count from zero. */
  private static final Map<Label, Metric> METRICS = new ConcurrentHashMap<>();

  /** Makes the job that starts with this configuration report here. */
  public static void enable(Configuration config) {
    METRICS.clear();
    config.setString("metrics.reporter.progress.factory.class", ProgressReporter.class.getName());
  }

  /**
   * Prints the line whenever it has changed. Prints nothing for a job that does not report here.
   */
  public static void showUntil(Future<?> end) throws ExecutionException, InterruptedException {
    String shown = "";
    for (boolean ended = false; !ended; ) {
      ended = endsSoon(end);
      String line = line();
      if (!METRICS.isEmpty() && !line.equals(shown)) {
        Progress.say(line);
        shown = line;
      }
    }
  }

  private static boolean endsSoon(Future<?> end) throws ExecutionException, InterruptedException {
    try {
      end.get(PAUSE_SECONDS, TimeUnit.SECONDS);
      return true;
    } catch (TimeoutException stillRunning) {
      return false;
    }
  }

  static String line() {
    Map<String, Long> rowsBySink = new HashMap<>();
    ROWS.forEach(metric -> byOperator(metric).forEach(rowsBySink::putIfAbsent));
    long skipped = sum(byOperator(SKIPPED));
    return String.format(
            Locale.ROOT,
            "%,d rows written, lag %,d, %,d dead letters, %,d late rows"
                + (skipped > 0 ? ", %,d skipped messages" : ""),
            sum(rowsBySink),
            sum(byOperator(LAG)),
            sum(byOperator(DEAD)),
            LATE.stream().mapToLong(metric -> sum(byOperator(metric))).sum(),
            skipped)
        + quietPartition().map(HOLDS::formatted).orElse("");
  }

  /** A quiet partition whose watermark is the lowest of its source, while another's is higher. */
  private static Optional<String> quietPartition() {
    Map<Label, Long> watermarks = new HashMap<>();
    Map<String, LongSummaryStatistics> bySource = new HashMap<>();
    METRICS.forEach(
        (label, metric) -> {
          if (label.metric().equals(WATERMARK)) {
            long watermark = value(metric);
            watermarks.put(label, watermark);
            bySource
                .computeIfAbsent(label.operator(), source -> new LongSummaryStatistics())
                .accept(watermark);
          }
        });
    return watermarks.entrySet().stream()
        .filter(
            entry -> {
              LongSummaryStatistics all = requireNonNull(bySource.get(entry.getKey().operator()));
              return entry.getValue() == all.getMin() && all.getMin() < all.getMax();
            })
        .map(Map.Entry::getKey)
        .filter(label -> value(METRICS.get(label.with(QUIET))) >= QUIET_MILLIS)
        .map(Label::partition)
        .min(Comparator.naturalOrder());
  }

  private static Map<String, Long> byOperator(String name) {
    return METRICS.entrySet().stream()
        .filter(entry -> entry.getKey().metric().equals(name))
        .collect(
            Collectors.toMap(
                entry -> entry.getKey().operator(), entry -> value(entry.getValue()), Long::sum));
  }

  private static long sum(Map<String, Long> counts) {
    return counts.values().stream().mapToLong(Long::longValue).sum();
  }

  private static long value(@Nullable Metric metric) {
    if (metric instanceof Gauge<?> gauge) {
      return gauge.getValue() instanceof Number number ? number.longValue() : 0;
    }
    return metric instanceof Counter counter ? counter.getCount() : 0;
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    Map<String, String> scope = group.getAllVariables();
    String operator = scope.get("<operator_name>");
    if (operator != null
        && (ROWS.contains(name)
            || LATE.contains(name)
            || Set.of(LAG, DEAD, SKIPPED, WATERMARK, QUIET).contains(name))) {
      String subtaskId = scope.get("<operator_id>") + " " + scope.get("<subtask_index>");
      String sink = operator.replaceFirst(": (Writer|Committer)$", "");
      String partition =
          scope.containsKey("<partition>")
              ? "partition %s of '%s'".formatted(scope.get("<partition>"), scope.get("<topic>"))
              : "";
      METRICS.put(new Label(name, sink, subtaskId, partition), metric);
    }
  }

  /** A counter stays for the job's last line. A gauge would ask a source that is closed. */
  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
    if (metric instanceof Gauge<?>) {
      METRICS.values().remove(metric);
    }
  }

  @Override
  public MetricReporter createMetricReporter(Properties properties) {
    return this;
  }

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}
}
