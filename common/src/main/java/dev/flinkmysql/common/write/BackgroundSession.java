package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A {@link Session} that works on a thread of its own. MySQL stores one batch while the task builds
 * the next. Flink can also cancel a task that waits here, but not one that reads from a socket.
 */
@Internal
public final class BackgroundSession implements AutoCloseable {
  private final Session session;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(new ExecutorThreadFactory("mysql-writer"));
  private Future<?> running = CompletableFuture.completedFuture(null);

  public BackgroundSession(MySql mysql, Counter retries) {
    session = new Session(mysql, retries);
  }

  /** Waits for the work before, so that the order holds and memory stays bounded. */
  public void start(ThrowingConsumer<Session, SQLException> work)
      throws SQLException, InterruptedException {
    await();
    running =
        thread.submit(
            () -> {
              work.accept(session);
              return null;
            });
  }

  public boolean isIdle() {
    return running.isDone();
  }

  /**
   * Throws what the last work threw, and does so each time. After an exception in a timer, Flink
   * lets the task run on for a moment, and it must not write or commit without the failed batch.
   */
  public void await() throws SQLException, InterruptedException {
    try {
      running.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException failure) {
        throw failure;
      }
      ExceptionUtils.rethrow(e.getCause());
    }
  }

  /** Breaks off what is running, which MySQL rolls back. Never throws. */
  @Override
  public void close() {
    session.close();
    thread.shutdownNow();
  }
}
