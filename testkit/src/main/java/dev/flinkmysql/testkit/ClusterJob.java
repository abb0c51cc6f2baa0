package dev.flinkmysql.testkit;

import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.ClusterClient;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/** A job on a {@link FlinkCluster}, observed through the REST API, which lags a little. */
final class ClusterJob extends RunningJob {
  private final RestApi rest;
  private final String path;

  ClusterJob(ClusterClient<?> client, RestApi rest, JobID id) {
    super(client, id);
    this.rest = rest;
    this.path = "/jobs/" + id;
  }

  @Override
  public long restarts() {
    return rest.get(path + "/metrics?get=numRestarts").at("/0/value").asLong();
  }

  @Override
  public long completedCheckpoints() {
    return rest.get(path + "/checkpoints").at("/counts/completed").asLong();
  }

  @Override
  public String latestCheckpoint() {
    Await.until("a completed checkpoint", () -> completedCheckpoints() > 0);
    return rest.get(path + "/checkpoints").at("/latest/completed/external_path").asText();
  }

  @Override
  public long metric(String name) {
    throw new UnsupportedOperationException("Read metrics on the MiniCluster.");
  }

  @Override
  boolean tasksRun() {
    return rest.list(path, "/vertices")
        .allMatch(
            vertex ->
                vertex.at("/tasks/RUNNING").asInt() + vertex.at("/tasks/FINISHED").asInt()
                    == vertex.path("parallelism").asInt());
  }

  @Override
  Optional<String> latestException() {
    return rest.list(path + "/exceptions", "/exceptionHistory/entries")
        .findFirst()
        .map(entry -> entry.path("stacktrace"))
        .map(JsonNode::asText);
  }
}
