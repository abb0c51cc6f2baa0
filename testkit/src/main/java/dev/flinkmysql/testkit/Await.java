package dev.flinkmysql.testkit;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;

/**
 * Waits for conditions. A wait ends at once, with the job's exception, when a job that the waiting
 * thread started has failed for good.
 */
public final class Await {
  /** Long enough for an overloaded machine. The setting gives it in seconds. */
  static final Duration TIMEOUT =
      Duration.ofSeconds(Host.setting("timeout").map(Long::valueOf).orElse(150L));

  private static final ThreadLocal<List<RunningJob>> WATCHED =
      ThreadLocal.withInitial(ArrayList::new);

  private Await() {}

  /** Waits until the condition is true. An exception from it counts as "not yet". */
  public static void until(String what, Callable<Boolean> condition) {
    until(what, TIMEOUT, condition);
  }

  /** As {@link #until(String, Callable)}, with another time limit. */
  public static void until(String what, Duration timeout, Callable<Boolean> condition) {
    poll(timeout, WATCHED.get(), asserting(what, condition));
  }

  /** For the testkit's own waits, such as a server's start, which no job's failure concerns. */
  static void regardlessOfJobs(String what, Callable<Boolean> condition) {
    poll(TIMEOUT, new ArrayList<>(), asserting(what, condition));
  }

  static Action asserting(String what, Callable<Boolean> condition) {
    return () -> {
      if (!condition.call()) {
        throw new AssertionError("Still waiting for " + what);
      }
    };
  }

  /** Repeats the assertions until they pass. */
  public static void untilAsserted(Action assertions) {
    poll(TIMEOUT, WATCHED.get(), assertions);
  }

  static void poll(Duration timeout, List<RunningJob> jobs, Action assertions) {
    long start = System.nanoTime();
    while (true) {
      try {
        assertions.run();
        return;
      } catch (Hopeless e) {
        throw e;
      } catch (Exception | AssertionError notYet) {
        jobs.removeIf(job -> !job.isWatched());
        jobs.forEach(RunningJob::throwIfFailed);
        Duration waited = Duration.ofNanos(System.nanoTime() - start);
        if (waited.compareTo(timeout) > 0) {
          throw new AssertionError(
              "Gave up after %d s. %s%s"
                  .formatted(timeout.toSeconds(), notYet.getMessage(), restartsOf(jobs)),
              notYet);
        }
        // Quick at first, for short waits; then light on the servers.
        Unchecked.run(() -> Thread.sleep(Math.min(250, 20 + waited.toMillis() / 10)));
      }
    }
  }

  static void watch(RunningJob job) {
    WATCHED.get().add(job);
  }

  private static String restartsOf(List<RunningJob> jobs) {
    return jobs.stream()
        .flatMap(job -> job.latestException().stream())
        .map(trace -> "\nThe job's latest restart was for: " + trace)
        .collect(Collectors.joining());
  }

  /** Thrown by a condition that can no longer come true. */
  static final class Hopeless extends AssertionError {
    private static final long serialVersionUID = 1;

    Hopeless(String message) {
      super(message);
    }

    Hopeless(String message, Throwable cause) {
      super(message, cause);
    }
  }
}
