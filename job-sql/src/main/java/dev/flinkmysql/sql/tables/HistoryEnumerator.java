package dev.flinkmysql.sql.tables;

import java.util.List;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.jspecify.annotations.Nullable;

/** Has nothing to hand out: the one reader of a {@link History} starts by itself. */
final class HistoryEnumerator implements SplitEnumerator<HistoryPosition, Boolean> {
  @Override
  public void start() {}

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {}

  @Override
  public void addSplitsBack(List<HistoryPosition> splits, int subtask) {}

  @Override
  public void addReader(int subtask) {}

  @Override
  public Boolean snapshotState(long checkpoint) {
    return true;
  }

  @Override
  public void close() {}
}
