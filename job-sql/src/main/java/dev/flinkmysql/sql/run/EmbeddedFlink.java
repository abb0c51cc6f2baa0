package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.LaunchOptions;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.ClientUtils;
import org.apache.flink.client.deployment.executors.PipelineExecutorUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.Reference;
import org.jspecify.annotations.Nullable;

/**
 * The Flink that bin/run starts in its own process. The jobs that run one after another share one
 * MiniCluster. Left to itself, Flink would start a cluster for each job, and load its classes anew.
 */
final class EmbeddedFlink implements AutoCloseable {
  /** A MiniCluster remembers every finished job, whatever its settings, so it is renewed. */
  private static final int JOBS_PER_CLUSTER = 50;

  private @Nullable MiniCluster cluster;
  private Map<String, String> taskManagerSettings = Map.of();
  private int slots;

  /** Is kept when the cluster is renewed, as loading its classes takes most of a start's time. */
  private @Nullable RpcSystem rpc;

  /** False under flink run, in application mode, and on a test's cluster. */
  static boolean isActive() {
    return StreamExecutionEnvironment.getExecutionEnvironment() instanceof LocalStreamEnvironment;
  }

  /** The user's -D settings, over ours if there is no cluster. */
  static Configuration configuration(Options options) {
    if (!isActive()) {
      return options.flink();
    }
    Configuration config =
        FlinkDefaults.embedded(options)
            // Batch joins and sorts work in this memory, which lies outside the heap, and spill.
            .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ofMebiBytes(512))
            // An added jar may hold copies of our classes, which must not be loaded twice.
            .set(CoreOptions.CLASSLOADER_RESOLVE_ORDER, "parent-first");
    // A query that runs beside the stream takes the next port.
    options
        .find(LaunchOptions.WEB_PORT)
        .ifPresent(port -> config.set(RestOptions.BIND_PORT, port + "-" + (port + 1)));
    config.addAll(options.flink());
    return config;
  }

  /** An environment with the same settings, whose jobs run here. */
  StreamExecutionEnvironment runningHere(StreamExecutionEnvironment env) {
    return new StreamExecutionEnvironment((Configuration) env.getConfiguration()) {
      @Override
      public JobClient executeAsync(StreamGraph graph) throws Exception {
        // bin/run's console prints no failure of a job with such names. The runner reports it.
        graph.setVertexNameIncludeIndexPrefix(true);
        PipelineExecutorUtils.getStreamGraph(graph, configuration);
        MiniCluster flink = clusterFor(configuration, graph.getMaximumParallelism());
        JobID job = flink.submitJob(graph).get().getJobID();
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        ClientUtils.waitUntilJobInitializationFinished(
            () -> flink.getJobStatus(job).get(), () -> flink.requestJobResult(job).get(), loader);
        return new MiniClusterJobClient(
            job, flink, loader, MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
      }
    };
  }

  /** A script may SET a higher parallelism, or other memory sizes, for a later statement. */
  private MiniCluster clusterFor(Configuration job, int parallelism) throws Exception {
    Map<String, String> wanted = new HashMap<>(job.toMap());
    wanted.keySet().removeIf(key -> !key.startsWith("taskmanager."));
    int wantedSlots =
        job.getOptional(TaskManagerOptions.NUM_TASK_SLOTS)
            .orElse(Math.max(parallelism, job.get(CoreOptions.DEFAULT_PARALLELISM)));
    if (cluster == null
        || wantedSlots > slots
        || !wanted.equals(taskManagerSettings)
        || isDueForRenewal(cluster)) {
      IOUtils.closeQuietly(cluster);
      slots = wantedSlots;
      taskManagerSettings = wanted;
      Configuration config = new Configuration().set(RestOptions.BIND_PORT, "0");
      config.addAll(job);
      RpcSystem shared = rpc == null ? RpcSystem.load(config) : rpc;
      rpc = shared;
      cluster =
          new MiniCluster(
              new MiniClusterConfiguration.Builder()
                  .setConfiguration(config)
                  .setNumSlotsPerTaskManager(slots)
                  .build(),
              () -> Reference.borrowed(shared));
      cluster.start();
    }
    return cluster;
  }

  private static boolean isDueForRenewal(MiniCluster flink) throws Exception {
    Collection<JobStatusMessage> jobs = flink.listJobs().get();
    return jobs.size() >= JOBS_PER_CLUSTER
        && jobs.stream().allMatch(job -> job.getJobState().isGloballyTerminalState());
  }

  /** A later job starts the cluster again. */
  @Override
  public void close() {
    IOUtils.closeAllQuietly(cluster, rpc);
    cluster = null;
    rpc = null;
  }
}
