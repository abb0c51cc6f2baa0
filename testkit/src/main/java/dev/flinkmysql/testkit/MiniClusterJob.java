package dev.flinkmysql.testkit;

import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.MiniClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.checkpoint.CheckpointStatsSnapshot;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.minicluster.MiniCluster;

/** A job on a MiniCluster, observed directly. */
final class MiniClusterJob extends RunningJob {
  private final MiniCluster cluster;

  MiniClusterJob(MiniCluster cluster, JobID id) {
    super(new MiniClusterClient(new Configuration(), cluster), id);
    this.cluster = cluster;
  }

  @Override
  public long restarts() {
    return metric("numRestarts");
  }

  @Override
  public long completedCheckpoints() {
    CheckpointStatsSnapshot checkpoints = graph().getCheckpointStatsSnapshot();
    return checkpoints == null ? 0 : checkpoints.getCounts().getNumberOfCompletedCheckpoints();
  }

  @Override
  public String latestCheckpoint() {
    return Optional.ofNullable(graph().getCheckpointStatsSnapshot())
        .map(checkpoints -> checkpoints.getHistory().getLatestCompletedCheckpoint())
        .orElseThrow(() -> new AssertionError("No checkpoint has completed"))
        .getExternalPath();
  }

  @Override
  public long metric(String name) {
    return MetricCollector.sum(id(), name);
  }

  @Override
  boolean tasksRun() {
    for (AccessExecutionVertex task : graph().getAllExecutionVertices()) {
      ExecutionState state = task.getExecutionState();
      if (state != ExecutionState.RUNNING && state != ExecutionState.FINISHED) {
        return false;
      }
    }
    return true;
  }

  @Override
  Optional<String> latestException() {
    return Optional.ofNullable(graph().getFailureInfo()).map(ErrorInfo::getExceptionAsString);
  }

  private AccessExecutionGraph graph() {
    return Unchecked.get(cluster.getExecutionGraph(id()));
  }
}
