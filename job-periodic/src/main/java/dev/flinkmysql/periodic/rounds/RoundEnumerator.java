package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.rounds.RoundReader.ChunkDone;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;

/**
 * Connects a {@link RoundDriver} to Flink. There is one way to recover: whatever fails, the driver
 * is dropped, and a new one starts the round that the last completed checkpoint names.
 */
final class RoundEnumerator implements SplitEnumerator<Chunk, Position> {
  private final RoundSource<?> config;
  private final SplitEnumeratorContext<Chunk> context;
  private final NavigableMap<Long, Position> pendingCheckpoints = new TreeMap<>();
  private Position checkpointed;
  private @Nullable RoundDriver driver;

  RoundEnumerator(RoundSource<?> config, SplitEnumeratorContext<Chunk> context, Position start) {
    this.config = config;
    this.context = context;
    this.checkpointed = start;
  }

  @Override
  public void start() {
    config.status().register(context.metricGroup());
  }

  @Override
  public void addReader(int subtask) {
    if (driver == null && context.registeredReaders().size() == context.currentParallelism()) {
      driver = new RoundDriver(config, new Dispatcher(context), checkpointed);
      driver.start();
    }
  }

  /** Flink calls this for every reader that failed, before it starts that reader again. */
  @Override
  public void addSplitsBack(List<Chunk> chunks, int subtask) {
    if (driver != null && driver.dispatcher.finished()) {
      // A sink may have lost what it had not flushed. Other readers may have finished, and only a
      // failure of the enumerator makes Flink start those again too.
      throw new IllegalStateException("A task failed after the last round, so all tasks restart");
    }
    close();
    driver = null;
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    if (driver != null) {
      driver.dispatcher.receive((ChunkDone) event);
    }
  }

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {}

  @Override
  public Position snapshotState(long checkpointId) {
    Position position = driver == null ? checkpointed : driver.position();
    pendingCheckpoints.put(checkpointId, position);
    return position;
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    checkpointed = pendingCheckpoints.getOrDefault(checkpointId, checkpointed);
    pendingCheckpoints.headMap(checkpointId, true).clear();
  }

  @Override
  public void close() {
    if (driver != null) {
      driver.close();
    }
  }
}
