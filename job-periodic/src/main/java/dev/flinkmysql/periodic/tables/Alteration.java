package dev.flinkmysql.periodic.tables;

import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_TOO_BIG_ROWSIZE;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * Makes a target that the job created follow its source. Each ALTER is atomic, and the next round
 * compares every row, so a kill at any moment is safe. The job never deletes rows so that an ALTER
 * can succeed. MySQL cannot do both in one step, so a failed ALTER would leave an empty table.
 */
@Internal
public final class Alteration {
  /** Rebuilding a large table takes far longer than any query of a round. */
  private static final int TIMEOUT_MILLIS = 6 * 3_600_000;

  /** The wait is short, because all readers of the table queue up behind an ALTER that waits. */
  private static final int LOCK_WAIT_SECONDS = 5;

  private Alteration() {}

  /**
   * Alters the target. If MySQL refuses that, returns its reason and what the user must do first.
   *
   * @param keepRows whether the table holds rows that the source cannot give again
   */
  public static Optional<String> run(
      Connection connection, TableName target, TargetFit fit, boolean keepRows)
      throws SQLException {
    int timeout = connection.getNetworkTimeout();
    connection.setNetworkTimeout(Runnable::run, TIMEOUT_MILLIS);
    Sql.execute(
        connection,
        "SET @mode = @@sql_mode, @wait = @@lock_wait_timeout, lock_wait_timeout = "
            + LOCK_WAIT_SECONDS);
    Optional<String> reason = Optional.empty();
    try {
      if (keepRows) {
        execute(connection, fit.alter());
      } else {
        // Old values need not fit the new type: the source has others, and the round copies them.
        Sql.execute(connection, "SET sql_mode = " + RawFormat.LAX_MODE);
        convertOrReplace(connection, fit);
      }
    } catch (SQLException e) {
      if (Endpoint.isOutage(e) && e.getErrorCode() != ER_LOCK_WAIT_TIMEOUT) {
        throw e;
      }
      boolean rowsDoNotFit =
          !keepRows && SqlErrors.isFaultOfRow(e) && e.getErrorCode() != ER_TOO_BIG_ROWSIZE;
      reason =
          Optional.of(
              (Privilege.isDenied(e) ? "the account lacks ALTER" : e.getMessage())
                  + (rowsDoNotFit
                      ? ". Save what any columns of your own hold, and delete its rows, which are then copied again. Run:\n  DELETE FROM %s;"
                          .formatted(target.sql())
                      : ". Run:"));
    }
    Sql.execute(connection, "SET sql_mode = @mode, lock_wait_timeout = @wait");
    connection.setNetworkTimeout(Runnable::run, timeout);
    return reason;
  }

  /** Converts the values. If that fails, gives up the values of the changed columns. */
  private static void convertOrReplace(Connection connection, TargetFit fit) throws SQLException {
    try {
      execute(connection, fit.alter());
    } catch (SQLException e) {
      if (!fit.unfit() || SqlErrors.isTransient(e) || Privilege.isDenied(e)) {
        throw e;
      }
      execute(connection, fit.alterAnew());
    }
  }

  private static void execute(Connection connection, String alter) throws SQLException {
    Sql.execute(connection, alter);
    Progress.say("Followed the source: " + alter);
  }
}
