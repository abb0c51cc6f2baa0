package dev.flinkmysql.testkit;

import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * What one run of a benchmark took. A figure that was not measured is NaN.
 *
 * @param seconds the time on the clock
 * @param jobCpu the CPU seconds of the program and its child processes
 * @param serverCpu the CPU seconds of MySQL
 * @param peakBytes the most memory that the program's processes had in RAM
 * @param logBytes the growth of MySQL's binary log
 */
@Internal
public record Cost(
    double seconds, double jobCpu, double serverCpu, double peakBytes, double logBytes) {

  static Cost of(Duration time) {
    return new Cost(0, Double.NaN, Double.NaN, Double.NaN, Double.NaN).withTime(time);
  }

  /** For work that has a better clock of its own. */
  public Cost withTime(Duration time) {
    return new Cost(time.toNanos() / 1e9, jobCpu, serverCpu, peakBytes, logBytes);
  }
}
