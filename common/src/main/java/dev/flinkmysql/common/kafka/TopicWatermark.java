package dev.flinkmysql.common.kafka;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * Tells the readers of a source how far all of its partitions have come, and when they may be idle.
 *
 * <p>Flink does not wait for an idle reader. If one reader were idle while another raised its
 * watermark, the next messages of the first would be late. So the readers become idle together, and
 * the {@link Phase}s keep one invariant: no reader is BUSY while another is IDLE. A pause of the
 * topic goes from BUSY over HOLD to IDLE, and its end from IDLE over HOLD to BUSY.
 *
 * <p>Flink restarts the job if an event goes to a reader that has ended. So a reader gets an event
 * only as an answer, and only if there is news. Without an idle timeout, no reader ever asks.
 */
final class TopicWatermark {
  enum Phase {
    /** The reader emits its watermarks. */
    BUSY,
    /** The reader keeps new watermarks back, because another reader is idle, or soon will be. */
    HOLD,
    /** As HOLD, and the reader is idle until it has something to read. */
    IDLE
  }

  /**
   * @param watermark the highest of all partitions
   * @param quiet whether the idle timeout has passed in every partition
   */
  record Status(long watermark, boolean quiet, Phase phase) implements SourceEvent {
    static final Status FIRST = new Status(Long.MIN_VALUE, false, Phase.BUSY);
  }

  /** What a reader is doing. */
  enum Activity {
    ACTIVE,
    /** The idle timeout has passed in each of its partitions. */
    QUIET,
    /**
     * As QUIET, and each partition is read to its end and has emitted the watermark of the status.
     */
    SETTLED,
    /** It has no partition, so it is always idle, and no reader waits for it. */
    SPARE
  }

  /**
   * @param watermark the highest of the reader's partitions
   * @param heard the status that the reader follows
   * @param asks whether it wants a newer status
   */
  record Report(long watermark, Activity activity, Status heard, boolean asks)
      implements SourceEvent {
    static final Report FIRST = new Report(Long.MIN_VALUE, Activity.ACTIVE, Status.FIRST, false);
  }

  /** A reader follows {@code sent} or {@code report.heard}. They differ until it confirms. */
  private record Reader(Report report, Status sent) {
    static final Reader NEW = new Reader(Report.FIRST, Status.FIRST);

    boolean mayBe(Phase phase) {
      return sent.phase() == phase || report.heard().phase() == phase;
    }

    boolean isSettledAt(long watermark) {
      return report.activity() == Activity.SETTLED && report.heard().watermark() == watermark;
    }
  }

  private final Map<Integer, Reader> readers = new HashMap<>();

  TopicWatermark(int parallelism) {
    for (int reader = 0; reader < parallelism; reader++) {
      restart(reader);
    }
  }

  void restart(int reader) {
    readers.put(reader, Reader.NEW);
  }

  /** Takes a reader's report, and returns the status to send to that reader, if any. */
  Optional<Status> answer(int reader, Report report) {
    Status sent = readers.getOrDefault(reader, Reader.NEW).sent();
    readers.put(reader, new Reader(report, sent));
    // Only one answer is on its way at a time, so the reader follows either that one or the last.
    if (!report.asks() || !report.heard().equals(sent)) {
      return Optional.empty();
    }
    Status status = status();
    readers.put(reader, new Reader(report, status));
    return status.equals(sent) ? Optional.empty() : Optional.of(status);
  }

  private Status status() {
    List<Reader> all =
        readers.values().stream().filter(r -> r.report().activity() != Activity.SPARE).toList();
    long highest = all.stream().mapToLong(r -> r.report().watermark()).max().orElse(Long.MIN_VALUE);
    boolean quiet = all.stream().noneMatch(r -> r.report().activity() == Activity.ACTIVE);
    Phase phase;
    if (all.stream().allMatch(r -> r.isSettledAt(highest))) {
      phase = all.stream().anyMatch(r -> r.mayBe(Phase.BUSY)) ? Phase.HOLD : Phase.IDLE;
    } else {
      phase = all.stream().anyMatch(r -> r.mayBe(Phase.IDLE)) ? Phase.HOLD : Phase.BUSY;
    }
    return new Status(highest, quiet, phase);
  }
}
