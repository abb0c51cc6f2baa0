package dev.flinkmysql.common.state;

import java.util.BitSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * Lets a source's enumerator decline every checkpoint and savepoint until all of its readers have
 * caught up. So the job's first barrier tells each operator that it has had the whole backlog, and
 * a job that is killed before that has no state. Flink does not count a declined start of a
 * checkpoint as a failure, and tries again after the interval.
 */
@Internal
public final class CatchUp {
  /** A reader sends this when it has emitted all that its input held at the start of the job. */
  public record Done() implements SourceEvent {}

  private final BitSet behind = new BitSet();
  private boolean holds;

  /** If {@code holds} is false, no checkpoint is declined. */
  public CatchUp(boolean holds, int readers) {
    this.holds = holds;
    behind.set(0, readers);
  }

  public void hear(int reader, SourceEvent event) {
    if (event instanceof Done) {
      behind.clear(reader);
    }
  }

  /** Call it from {@code addSplitsBack}. Without a checkpoint, the reader starts over. */
  public void restart(int reader) {
    behind.set(reader);
  }

  /** Call it from {@code snapshotState}. */
  public void require() {
    if (holds && !behind.isEmpty()) {
      throw new IllegalStateException(
          "A rebuild takes no checkpoint or savepoint until it has caught up with its input.");
    }
  }

  /** Call it from {@code notifyCheckpointComplete}. */
  public void release() {
    holds = false;
  }
}
