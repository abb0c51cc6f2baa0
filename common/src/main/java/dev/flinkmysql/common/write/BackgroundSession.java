package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A {@link Session} that works on a thread of its own. MySQL stores one batch while the task builds
 * the next. Flink can also cancel a task that waits here, but not one that reads from a socket.
 */
final class BackgroundSession implements AutoCloseable {
  private final Session session;
  private final Function<SQLException, RuntimeException> failure;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(new ExecutorThreadFactory("mysql-writer"));
  private Future<?> running = CompletableFuture.completedFuture(null);

  /**
   * @param failure turns an error of MySQL into what the task throws
   */
  BackgroundSession(
      MySql mysql, Counter retries, Function<SQLException, RuntimeException> failure) {
    session = new Session(mysql, retries);
    this.failure = failure;
  }

  /** Waits for the work before, so that the order holds and memory stays bounded. */
  void start(ThrowingConsumer<Session, SQLException> work) {
    await();
    running =
        thread.submit(
            () -> {
              work.accept(session);
              return null;
            });
  }

  boolean isIdle() {
    return running.isDone();
  }

  /**
   * Throws what the last work threw, and does so each time. After an exception in a timer, Flink
   * lets the task run on for a moment, and it must not write or commit without the failed batch.
   */
  void await() {
    try {
      running.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException error) {
        throw failure.apply(error);
      }
      ExceptionUtils.rethrow(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("The task was cancelled while it waited for MySQL", e);
    }
  }

  /** Breaks off what is running, which MySQL rolls back. Never throws. */
  @Override
  public void close() {
    session.close();
    thread.shutdownNow();
  }
}
