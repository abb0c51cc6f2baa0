package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.rounds.RoundReader.ChunkDone;
import dev.flinkmysql.periodic.rounds.RoundReader.RoundEnd;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/** Where the driver's thread meets Flink's coordinator thread: chunks out, reports in. */
final class Dispatcher {
  /** One to read and one to go on with, so that no reader waits for the driver. */
  private static final int CHUNKS_PER_READER = 2;

  private final SplitEnumeratorContext<Chunk> context;
  private final int[] chunksHeld;
  private final NavigableMap<Long, Position> unfinished = new TreeMap<>();
  private final Map<Integer, Reads> readsByTable = new HashMap<>();
  private Position latest;
  private long attempt;
  private volatile boolean finished;
  private volatile boolean closed;

  Dispatcher(SplitEnumeratorContext<Chunk> context, Position start) {
    this.context = context;
    this.chunksHeld = new int[context.currentParallelism()];
    this.latest = start;
  }

  /** The start of the oldest unfinished chunk. Chunks are sent in key order. */
  synchronized Position position() {
    return unfinished.isEmpty() ? latest : unfinished.firstEntry().getValue();
  }

  synchronized void advanceTo(Position position) {
    latest = position;
  }

  /** Returns false if no reader had room in time. */
  synchronized boolean offer(Chunk chunk, Position start, long millis) throws InterruptedException {
    if (chunksHeld[leastBusy()] == CHUNKS_PER_READER) {
      awaitReport(millis);
      return false;
    }
    int reader = leastBusy();
    chunksHeld[reader]++;
    attempt = chunk.attempt();
    latest = start;
    unfinished.put(chunk.number(), start);
    tell(IntStream.of(reader), subtask -> context.assignSplit(chunk, subtask));
    return true;
  }

  /** Readers that outlived a failure still report the chunks of the attempt before. */
  synchronized void done(int reader, ChunkDone report) {
    if (report.attempt() == attempt && unfinished.remove(report.number()) != null) {
      chunksHeld[reader]--;
      readsByTable.merge(report.table(), report.reads(), Reads::plus);
      notifyAll();
    }
  }

  /** Sends the watermark if every chunk is done. Returns false if some were not, in time. */
  synchronized boolean endRound(long millis) throws InterruptedException {
    if (!unfinished.isEmpty()) {
      awaitReport(millis);
      return false;
    }
    RoundEnd end = new RoundEnd(attempt);
    tell(allReaders(), subtask -> context.sendEventToSourceReader(subtask, end));
    return true;
  }

  synchronized Reads takeReads(int table) {
    Reads reads = readsByTable.remove(table);
    return reads == null ? Reads.NONE : reads;
  }

  void finish() {
    onCoordinator(() -> finished = true);
    tell(allReaders(), context::signalNoMoreSplits);
  }

  boolean finished() {
    return finished;
  }

  /** An exception on the coordinator's thread fails the job. */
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

  @SuppressWarnings("WaitNotInLoop") // The driver loops, so that it can keep its lock alive.
  private synchronized void awaitReport(long millis) throws InterruptedException {
    wait(millis);
  }

  private int leastBusy() {
    return allReaders().reduce((a, b) -> chunksHeld[b] < chunksHeld[a] ? b : a).orElseThrow();
  }

  private IntStream allReaders() {
    return IntStream.range(0, chunksHeld.length);
  }

  /** A reader that has just failed is skipped: this dispatcher is about to be replaced. */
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
