package dev.flinkmysql.testkit;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Keeps a MiniCluster's metrics readable, also after their job has ended. */
final class MetricCollector implements MetricReporter {
  /** Names a metric whatever the attempt or TaskManager, so that the latest attempt's counts. */
  private record Key(String name, Map<String, String> variables) {}

  private static final Set<String> OF_ONE_ATTEMPT =
      Set.of("<host>", "<tm_id>", "<task_attempt_id>", "<task_attempt_num>");

  private static final Map<Key, Metric> METRICS = new ConcurrentHashMap<>();

  /** Flink loads this through its service file. */
  public static final class Factory implements MetricReporterFactory {
    @Override
    public MetricReporter createMetricReporter(Properties properties) {
      return new MetricCollector();
    }
  }

  static long sum(JobID job, String name) {
    List<Metric> found =
        METRICS.entrySet().stream()
            .filter(entry -> entry.getKey().name().equals(name) && isOf(job, entry.getKey()))
            .map(Map.Entry::getValue)
            .toList();
    if (found.isEmpty()) {
      throw new AssertionError("The job has no metric named " + name);
    }
    return found.stream().mapToLong(MetricCollector::value).sum();
  }

  private static long value(Metric metric) {
    return metric instanceof Counter counter
        ? counter.getCount()
        : ((Number) ((Gauge<?>) metric).getValue()).longValue();
  }

  static void forget(JobID job) {
    METRICS.keySet().removeIf(key -> isOf(job, key));
  }

  private static boolean isOf(JobID job, Key key) {
    return job.toString().equals(key.variables().get("<job_id>"));
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    Map<String, String> variables = new HashMap<>(group.getAllVariables());
    if (variables.containsKey("<job_id>")) {
      variables.keySet().removeAll(OF_ONE_ATTEMPT);
      METRICS.put(new Key(name, variables), metric);
    }
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}
}
