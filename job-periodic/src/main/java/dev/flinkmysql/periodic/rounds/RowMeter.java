package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.Progress;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.apache.flink.annotation.Internal;

/** Shows how far a long pass over tables has come. A short one prints nothing. */
@Internal
public final class RowMeter {
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final String activity;
  private final LongSupplier estimate;
  private final long start = System.nanoTime();
  private long lastLine = start;
  private long total = -1;

  /** The estimate of all rows is asked for once, and only if a line is due. */
  public RowMeter(String activity, LongSupplier estimate) {
    this.activity = activity;
    this.estimate = estimate;
  }

  public void show(long done) {
    long now = System.nanoTime();
    if (now - lastLine >= PAUSE_NANOS) {
      lastLine = now;
      total = total < 0 ? estimate.getAsLong() : total;
      Progress.say(activity + ": " + line(done, total, Duration.ofNanos(now - start)));
    }
  }

  /** InnoDB's estimate can be too low by a half. Past it, the time left is not known. */
  static String line(long done, long total, Duration elapsed) {
    double rate = done * 1e9 / elapsed.toNanos();
    if (done == 0 || done >= total) {
      return String.format(
          Locale.ROOT, "%,d rows done, %,.0f rows/s, time left unknown", done, rate);
    }
    long seconds = (long) Math.ceil((total - done) / rate);
    return String.format(
        Locale.ROOT,
        "%,d of about %,d rows done, %,.0f rows/s, %s left",
        done,
        total,
        rate,
        seconds < 120 ? seconds + " s" : (seconds + 30) / 60 + " min");
  }
}
