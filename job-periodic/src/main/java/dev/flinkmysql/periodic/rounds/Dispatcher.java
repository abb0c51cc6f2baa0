package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.rounds.RoundReader.ChunkDone;
import dev.flinkmysql.periodic.rounds.RoundReader.RoundEnd;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/**
 * Hands chunks to the readers, and waits for their reports.
 *
 * <p>{@link RoundDriver} blocks on MySQL, so it has a thread of its own. But Flink lets a
 * SplitEnumerator talk to readers only on the JobManager's coordinator thread, which must never
 * block. So messages to the readers are queued to the coordinator thread, and their reports are
 * queued to the driver's thread. Only the driver's thread uses the record of unfinished chunks.
 */
final class Dispatcher {
  /** A reader holds a second chunk while it reads one, so that it never waits for the driver. */
  private static final int CHUNKS_PER_READER = 2;

  private final SplitEnumeratorContext<Chunk> context;
  private final BlockingQueue<ChunkDone> reports = new LinkedBlockingQueue<>();
  private final Map<String, Consumer<ChunkDone>> unfinished = new HashMap<>();
  private final int[] chunksHeld;
  private volatile boolean finished;
  private volatile boolean closed;

  Dispatcher(SplitEnumeratorContext<Chunk> context) {
    this.context = context;
    this.chunksHeld = new int[context.currentParallelism()];
  }

  /** Waits until a reader can take another chunk, and assigns this one to the least busy reader. */
  void assign(Chunk chunk, Consumer<ChunkDone> whenDone, Runnable whileWaiting)
      throws InterruptedException {
    awaitAllBut(CHUNKS_PER_READER * chunksHeld.length - 1, whileWaiting);
    int reader = allReaders().reduce((a, b) -> chunksHeld[b] < chunksHeld[a] ? b : a).orElseThrow();
    chunksHeld[reader]++;
    unfinished.put(chunk.splitId(), whenDone.andThen(report -> chunksHeld[reader]--));
    tell(IntStream.of(reader), subtask -> context.assignSplit(chunk, subtask));
  }

  /** Handles reports until at most so many chunks are unfinished. */
  void awaitAllBut(int chunks, Runnable whileWaiting) throws InterruptedException {
    while (unfinished.size() > chunks || !reports.isEmpty()) {
      ChunkDone report = reports.poll(1, TimeUnit.SECONDS);
      // Flink may restart only a failed subtask, so the others can report an earlier driver's
      // chunk.
      if (report != null && unfinished.containsKey(report.splitId())) {
        unfinished.remove(report.splitId()).accept(report);
      }
      whileWaiting.run();
    }
  }

  /** Takes a reader's report, on the coordinator thread. */
  void receive(ChunkDone report) {
    reports.add(report);
  }

  /** Makes every reader emit the watermark of an attempt whose chunks are all done. */
  void sendWatermark(long attempt) {
    tell(allReaders(), subtask -> context.sendEventToSourceReader(subtask, new RoundEnd(attempt)));
  }

  /** Tells the readers that the last round is over. */
  void finish() {
    onCoordinator(() -> finished = true);
    tell(allReaders(), context::signalNoMoreSplits);
  }

  boolean finished() {
    return finished;
  }

  /** An exception on the coordinator thread fails the job. */
  void fail(RuntimeException failure) {
    onCoordinator(
        () -> {
          throw failure;
        });
  }

  void close() {
    closed = true;
  }

  boolean closed() {
    return closed;
  }

  private IntStream allReaders() {
    return IntStream.range(0, chunksHeld.length);
  }

  /** A reader that has just failed is skipped, because this dispatcher is about to be replaced. */
  private void tell(IntStream readers, IntConsumer message) {
    onCoordinator(() -> readers.filter(context.registeredReaders()::containsKey).forEach(message));
  }

  private void onCoordinator(Runnable action) {
    context.runInCoordinatorThread(
        () -> {
          if (!closed) {
            action.run();
          }
        });
  }
}
