package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import dev.flinkmysql.periodic.tables.Endpoints;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads chunks on a thread of its own, and hands pages to Flink's task thread through a short
 * queue, which bounds memory. It has no state: the enumerator knows which chunks are unfinished.
 */
final class RoundReader<T> implements SourceReader<T, Chunk> {

  /** A reader sends this to the enumerator after the chunk's last record has been emitted. */
  record ChunkDone(String splitId, Reads reads, @Nullable String failure) implements SourceEvent {}

  /** The enumerator sends this to every reader when all chunks of the attempt are done. */
  record RoundEnd(long attempt) implements SourceEvent {}

  private final RoundWork<T> work;
  private final SourceReaderContext context;
  private final Endpoints endpoints;
  private final Counter rowsRead;
  private final Counter rowsChecked;
  private final ExecutorService fetcher =
      Executors.newSingleThreadExecutor(task -> new Thread(task, "periodic-reader"));
  private final BlockingQueue<ThrowingConsumer<ReaderOutput<T>, Exception>> steps =
      new ArrayBlockingQueue<>(2);
  private volatile CompletableFuture<Void> available = new CompletableFuture<>();
  private boolean ended;

  RoundReader(RoundSource<T> config, SourceReaderContext context) {
    this.work = config.work;
    this.context = context;
    this.endpoints = Endpoints.of(config.servers, context.metricGroup().counter("readRetries"));
    this.rowsRead = context.metricGroup().counter("rowsRead");
    this.rowsChecked = context.metricGroup().counter("rowsChecked");
  }

  @Override
  public void start() {}

  @Override
  public void addSplits(List<Chunk> chunks) {
    chunks.forEach(chunk -> inBackground(() -> read(chunk)));
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    long attempt = ((RoundEnd) event).attempt();
    inBackground(() -> onTaskThread(output -> output.emitWatermark(new Watermark(attempt))));
  }

  @Override
  public void notifyNoMoreSplits() {
    inBackground(() -> onTaskThread(output -> ended = true));
  }

  @Override
  public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
    ThrowingConsumer<ReaderOutput<T>, Exception> step = steps.poll();
    if (step == null) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    step.accept(output);
    return ended ? InputStatus.END_OF_INPUT : InputStatus.MORE_AVAILABLE;
  }

  /**
   * The future is replaced before the queue is looked at, so no wake-up is lost between the two.
   */
  @Override
  public CompletableFuture<Void> isAvailable() {
    if (available.isDone()) {
      available = new CompletableFuture<>();
    }
    if (!steps.isEmpty()) {
      available.complete(null);
    }
    return available;
  }

  @Override
  public List<Chunk> snapshotState(long checkpointId) {
    return List.of();
  }

  @Override
  public void close() {
    fetcher.shutdownNow();
    endpoints.close();
  }

  private void read(Chunk chunk) {
    try {
      Reads reads =
          work.read(
              chunk,
              endpoints,
              page ->
                  onTaskThread(
                      output -> page.forEach(row -> output.collect(row, chunk.attempt()))));
      report(new ChunkDone(chunk.splitId(), reads, null));
    } catch (Fatal e) {
      // The table may only have been altered, so the driver decides whether the job stops.
      report(new ChunkDone(chunk.splitId(), Reads.NONE, String.valueOf(e.getMessage())));
    }
  }

  private void report(ChunkDone done) {
    onTaskThread(
        output -> {
          rowsRead.inc(done.reads().read());
          rowsChecked.inc(done.reads().checked());
          context.sendSourceEventToCoordinator(done);
        });
  }

  /** Any failure must fail the task, because the round would otherwise wait for ever. */
  private void inBackground(Runnable task) {
    fetcher.execute(
        () -> {
          try {
            task.run();
          } catch (Throwable failure) {
            onTaskThread(output -> ExceptionUtils.rethrowException(failure));
          }
        });
  }

  private void onTaskThread(ThrowingConsumer<ReaderOutput<T>, Exception> step) {
    try {
      if (fetcher.isShutdown()) {
        return;
      }
      steps.put(step);
      available.complete(null);
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }
}
