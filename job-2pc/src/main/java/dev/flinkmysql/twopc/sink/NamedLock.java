package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * A lock of MySQL's GET_LOCK. It belongs to a session, and MySQL frees it only after that session's
 * last statement has ended and its open transaction is rolled back.
 */
record NamedLock(String name) {
  private static final int WAIT_SECONDS = 30;

  static NamedLock forWriting(SinkId sink, int subtask) {
    return new NamedLock(sink.onServer() + "-write-" + subtask);
  }

  static NamedLock forCommitting(SinkId sink, int subtask) {
    return new NamedLock(sink.onServer() + "-commit-" + subtask);
  }

  static NamedLock forUpserting(SinkId sink) {
    return new NamedLock(sink.onServer() + "-upsert");
  }

  void seize(Connection connection) throws SQLException {
    evictHolder(connection);
    await(connection);
  }

  /** Ends the session that holds the lock, which may be that of a frozen or vanished process. */
  void evictHolder(Connection connection) throws SQLException {
    String holder = "SELECT IFNULL(NULLIF(IS_USED_LOCK(?), CONNECTION_ID()), 0)";
    long session = Sql.query(connection, holder, row -> row.getLong(1), name).get(0);
    try {
      if (session != 0) {
        Sql.execute(connection, "KILL " + session);
      }
    } catch (SQLException e) {
      // It has just ended, or it is another account's, and all that we can do is wait.
      if (e.getErrorCode() != MysqlErrorNumbers.ER_NO_SUCH_THREAD
          && e.getErrorCode() != MysqlErrorNumbers.ER_KILL_DENIED_ERROR) {
        throw e;
      }
    }
  }

  void await(Connection connection) throws SQLException {
    String get = "SELECT GET_LOCK(?, " + WAIT_SECONDS + ")";
    if (!Sql.query(connection, get, row -> row.getBoolean(1), name).get(0)) {
      throw new SQLException(
          "Another session holds the lock %1$s: SELECT IS_USED_LOCK('%1$s') names it."
              .formatted(name),
          "HY000",
          MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT);
    }
  }

  void release(Connection connection) throws SQLException {
    Sql.execute(connection, "DO RELEASE_LOCK(?)", name);
  }

  static void releaseAll(Connection connection) throws SQLException {
    Sql.execute(connection, "DO RELEASE_ALL_LOCKS()");
  }
}
