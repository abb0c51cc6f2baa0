package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Progress;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;

/** Until it is closed, Ctrl-C stops an embedded job with a savepoint. */
@Internal
public final class StopOnSignal implements AutoCloseable {
  private static final int STOP_SECONDS = 20;

  private static final Set<CompletableFuture<Void>> OPEN = ConcurrentHashMap.newKeySet();

  private final CompletableFuture<Void> done = new CompletableFuture<>();
  private final Thread hook;

  /** {@code command} begins the sentence that says how to go on. */
  public StopOnSignal(JobClient client, StateDirectory state, String command) {
    hook = new Thread(() -> stop(client, StateDirectory.uri(state.thisRun()), command));
    Runtime.getRuntime().addShutdownHook(hook);
    OPEN.add(done);
  }

  /** For a shutdown hook that must run after the savepoint. The JVM starts all hooks at once. */
  static void awaitStop() {
    OPEN.forEach(CompletableFuture::join);
  }

  /**
   * Never returns after a signal. A job that was stopped with a savepoint also ends well, and the
   * caller must not take it for finished and delete its state.
   */
  @Override
  public void close() {
    removeOrAwaitHalt(hook);
    done.complete(null);
    OPEN.removeIf(CompletableFuture::isDone);
  }

  /**
   * Never returns after a signal. The signal makes Flink fail a job that has no {@link
   * StopOnSignal}, and the caller must not report that as an error.
   */
  public static void awaitHaltIfSignalled() {
    removeOrAwaitHalt(new Thread(() -> {}));
  }

  private static void removeOrAwaitHalt(Thread hook) {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      new Semaphore(0).acquireUninterruptibly();
    }
  }

  /** A savepoint lets the sinks commit what they hold, so no lock outlives the process. */
  private void stop(JobClient client, String directory, String command) {
    try {
      client
          .stopWithSavepoint(false, directory, SavepointFormatType.CANONICAL)
          .get(STOP_SECONDS, TimeUnit.SECONDS);
      Progress.say("Stopped with a savepoint. " + command + " goes on from here.");
    } catch (ExecutionException | TimeoutException | InterruptedException | RuntimeException e) {
      Progress.say("Stopped. " + command + " goes on from the last checkpoint.");
    } finally {
      done.complete(null);
    }
  }
}
