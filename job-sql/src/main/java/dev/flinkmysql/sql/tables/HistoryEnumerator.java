package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.state.CatchUp;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.jspecify.annotations.Nullable;

/** Has nothing to hand out: the one reader of a {@link History} starts by itself. */
record HistoryEnumerator(CatchUp catchUp) implements SplitEnumerator<HistoryPosition, Boolean> {
  @Override
  public void start() {}

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {}

  @Override
  public void addSplitsBack(List<HistoryPosition> splits, int subtask) {
    catchUp.restart(subtask);
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    catchUp.hear(subtask, event);
  }

  @Override
  public void addReader(int subtask) {}

  @Override
  public Boolean snapshotState(long checkpoint) {
    catchUp.require();
    return true;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    catchUp.release();
  }

  @Override
  public void close() {}
}
