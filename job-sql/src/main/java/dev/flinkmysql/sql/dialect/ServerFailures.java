package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.common.launch.Outage;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;

/**
 * The runner learns about a statement by trying it, and draws conclusions when Flink rejects it.
 * Flink reports a server that fails meanwhile in the same way, but that says nothing about the
 * statement. So each such attempt passes its exception through here first.
 */
@Internal
public final class ServerFailures {
  private ServerFailures() {}

  /** Returns nothing if Flink rejects what is tried. */
  public static <T> Optional<T> attempt(Supplier<T> work) {
    try {
      return Optional.of(work.get());
    } catch (RuntimeException rejected) {
      rethrow(rejected);
      return Optional.empty();
    }
  }

  /** Returns only if neither MySQL nor Kafka has caused the failure. */
  public static void rethrow(RuntimeException failure) {
    if (Outage.caused(failure)
        || ExceptionUtils.findThrowable(failure, SQLException.class).isPresent()) {
      throw failure;
    }
  }
}
