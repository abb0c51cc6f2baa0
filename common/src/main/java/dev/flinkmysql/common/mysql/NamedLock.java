package dev.flinkmysql.common.mysql;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;

/**
 * A lock of MySQL's GET_LOCK. It needs no privilege and ends with its session, so a job that was
 * killed leaves nothing to clean up. MySQL frees it only after that session's last statement has
 * ended and its open transaction is rolled back.
 *
 * @param name at most 64 characters, and the same for every database of the server
 */
@Internal
public record NamedLock(String name) implements Serializable {
  private static final int WAIT_SECONDS = 30;

  /** The lock on a table, however its name is spelled. The purpose has at most 8 characters. */
  public static NamedLock onTable(Connection connection, String purpose, TableName table)
      throws SQLException {
    String name = "SELECT CONCAT(?, SHA2(IF(@@lower_case_table_names, LOWER(?), ?), 224))";
    return new NamedLock(
        Sql.query(connection, name, row -> row.getString(1), purpose, table.sql(), table.sql())
            .get(0));
  }

  /** Takes the lock, or returns the id of the connection that kept it for all that time. */
  public OptionalLong takeOrHolder(Connection connection, int waitSeconds) throws SQLException {
    String take = "SELECT IF(GET_LOCK(?, ?), -1, IS_USED_LOCK(?))";
    long holder =
        Sql.query(connection, take, row -> row.getLong(1), name, waitSeconds, name).get(0);
    return holder < 0 ? OptionalLong.empty() : OptionalLong.of(holder);
  }

  /**
   * Takes the lock. After 30 seconds it throws a transient error, so that a session tries again.
   */
  public void await(Connection connection) throws SQLException {
    OptionalLong holder = takeOrHolder(connection, WAIT_SECONDS);
    if (holder.isPresent()) {
      throw new SQLTransientException(
          "Connection %s holds the lock %s.".formatted(holder.getAsLong(), name));
    }
  }

  public void seize(Connection connection) throws SQLException {
    evictHolder(connection);
    await(connection);
  }

  /** Ends the session that holds the lock, which may be that of a frozen or vanished process. */
  public void evictHolder(Connection connection) throws SQLException {
    String holder = "SELECT IFNULL(NULLIF(IS_USED_LOCK(?), CONNECTION_ID()), 0)";
    long session = Sql.query(connection, holder, row -> row.getLong(1), name).get(0);
    try {
      if (session != 0) {
        Sql.execute(connection, "KILL " + session);
      }
    } catch (SQLException e) {
      // The session has just ended, or it belongs to another account. The caller then has to wait.
      if (e.getErrorCode() != MysqlErrorNumbers.ER_NO_SUCH_THREAD
          && e.getErrorCode() != MysqlErrorNumbers.ER_KILL_DENIED_ERROR) {
        throw e;
      }
    }
  }

  public void release(Connection connection) throws SQLException {
    Sql.execute(connection, "DO RELEASE_LOCK(?)", name);
  }

  public static void releaseAll(Connection connection) throws SQLException {
    Sql.execute(connection, "DO RELEASE_ALL_LOCKS()");
  }
}
