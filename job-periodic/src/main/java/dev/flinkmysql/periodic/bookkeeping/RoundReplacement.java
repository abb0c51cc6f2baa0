package dev.flinkmysql.periodic.bookkeeping;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.periodic.access.Endpoint;
import dev.flinkmysql.periodic.bookkeeping.RoundLog.Writes;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** A {@link Replacement} of a whole target, which commits only while its attempt is the newest. */
@Internal
public final class RoundReplacement {

  /** Runs a step, with whatever must come before and after it on the same connection. */
  @FunctionalInterface
  public interface Around {
    Around NOTHING = (connection, step) -> step.run();

    void run(Connection connection, ThrowingRunnable<SQLException> step) throws SQLException;
  }

  private record Open(Connection connection, Replacement rows) {}

  private final Endpoint server;
  private final Table target;
  private final Open open;
  private String outage = "its connection was lost";

  public RoundReplacement(Endpoint server, Table target, List<Column> columns) {
    this.server = server;
    this.target = target;
    open = server.call(c -> new Open(c, Replacement.begin(c, target, columns)));
  }

  public void add(List<@Nullable Object[]> rows, Around around) {
    server.call(connection -> run(connection, around, () -> open.rows().add(rows)));
  }

  /** Returns what was committed. */
  public Writes commit(RoundLog log, long attempt, Around around) {
    Writes writes =
        server.transaction(
            connection -> {
              List<Replacement.Counts> counts = new ArrayList<>();
              run(connection, around, () -> counts.add(open.rows().apply()));
              Writes made = new Writes(counts.get(0).written(), counts.get(0).deleted());
              return log.admit(connection, attempt, target.name(), made);
            });
    open.rows().close();
    return writes;
  }

  /**
   * After an outage the rows gathered are gone with their connection. A restart reads them again.
   */
  private boolean run(Connection connection, Around around, ThrowingRunnable<SQLException> step)
      throws SQLException {
    if (!connection.equals(open.connection())) {
      String line =
          "Replacing %s broke off, so the round starts again: %s".formatted(target.name(), outage);
      Progress.say(line);
      throw new IllegalStateException(line);
    }
    try {
      around.run(connection, step);
      return true;
    } catch (SQLException e) {
      outage = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      throw e;
    }
  }
}
