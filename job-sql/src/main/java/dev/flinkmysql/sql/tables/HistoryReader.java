package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.state.CatchUp;
import dev.flinkmysql.sql.tables.HistoryPages.Entry;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;

/**
 * Emits the rows of a {@link History}, while another thread fetches the next page. It emits no
 * watermark, so windows wait for it. Then it is idle, which leaves the watermark to the topic.
 */
final class HistoryReader implements SourceReader<RowData, HistoryPosition> {
  private final History history;
  private final SourceReaderContext context;
  private final HistoryPages pages;
  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final Queue<Entry> page = new ArrayDeque<>();
  private CompletableFuture<List<Entry>> next = new CompletableFuture<>();
  private HistoryPosition emitted = HistoryPosition.START;

  HistoryReader(History history, SourceReaderContext context) {
    this.history = history;
    this.context = context;
    pages = new HistoryPages(history, context.metricGroup().counter("retries"));
  }

  /** Flink hands the restored position over before it calls {@link #start}. */
  @Override
  public void addSplits(List<HistoryPosition> restored) {
    emitted = restored.get(0);
  }

  @Override
  public void start() {
    fetchAfter(emitted);
  }

  private void fetchAfter(HistoryPosition position) {
    next = CompletableFuture.supplyAsync(() -> pages.after(position), thread);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> out) {
    if (page.isEmpty() && next.isDone()) {
      List<Entry> fetched = next.join();
      page.addAll(fetched);
      if (fetched.isEmpty()) {
        end(out);
      } else {
        fetchAfter(fetched.get(fetched.size() - 1).position());
      }
    }
    Entry entry = page.poll();
    if (entry == null) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    out.collect(entry.row());
    emitted = entry.position();
    return InputStatus.MORE_AVAILABLE;
  }

  /** No checkpoint holds idleness, so this is also reached after each later restore. */
  private void end(ReaderOutput<RowData> out) {
    if (!emitted.done()) {
      Progress.say("The history in " + history.fields().table() + " is read.");
    }
    emitted = HistoryPosition.END;
    next = new CompletableFuture<>();
    out.markIdle();
    context.sendSourceEventToCoordinator(new CatchUp.Done());
    close();
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    // A failure must wake the task too, which then gets it from pollNext.
    return page.isEmpty()
        ? next.handle((rows, failure) -> null)
        : CompletableFuture.completedFuture(null);
  }

  @Override
  public List<HistoryPosition> snapshotState(long checkpoint) {
    return List.of(emitted);
  }

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {
    pages.close();
    thread.shutdownNow();
  }
}
