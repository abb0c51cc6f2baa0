package dev.flinkmysql.sql.write;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A connection with a thread of its own. MySQL stores one batch while the task builds the next, and
 * the task can be cancelled while it waits, which it could not in a socket's read.
 */
final class Lane implements AutoCloseable {
  private final Session session;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(new ExecutorThreadFactory("mysql-writer"));
  private Future<?> running = CompletableFuture.completedFuture(null);

  Lane(MySql mysql, Counter retries) {
    session = new Session(mysql, retries);
  }

  /** Waits for the work before, so that the order holds and memory stays bounded. */
  void start(ThrowingConsumer<Session, SQLException> work)
      throws SQLException, InterruptedException {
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
  void await() throws SQLException, InterruptedException {
    try {
      running.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException failure) {
        throw failure;
      }
      ExceptionUtils.rethrow(e.getCause());
    }
  }

  /** For a caller that still has the failed batch, and will send it again. */
  void forgetFailure() {
    running = CompletableFuture.completedFuture(null);
  }

  /** Breaks off what is running, which MySQL rolls back. Never throws. */
  @Override
  public void close() {
    session.close();
    thread.shutdownNow();
  }
}
