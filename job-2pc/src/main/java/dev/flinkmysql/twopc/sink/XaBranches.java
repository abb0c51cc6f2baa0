package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/**
 * A sink's XA branches. Their ids are printable and have the default format id, 1: after a crash,
 * MySQL can lose a prepared branch if its binary log mixes format ids.
 */
@Internal
public final class XaBranches {
  private final SinkId sink;
  private final String globalId;

  public XaBranches(SinkId sink) {
    this.sink = sink;
    globalId = sink.onServer();
  }

  public static void requirePrivilege(Connection connection) throws SQLException {
    if (!mayList(connection)) {
      throw Privilege.lacking(connection, "XA_RECOVER_ADMIN", "*.*");
    }
  }

  /** Without the privilege, MySQL answers with a bare XAER_RMERR. */
  private static boolean mayList(Connection connection) throws SQLException {
    return succeeds(connection, "XA RECOVER", MysqlErrorNumbers.ER_XAER_RMERR);
  }

  /** The id as XA statements take it. */
  public String xid(TransactionId id) {
    return "'" + globalId + "','" + id + "'";
  }

  /**
   * Lists this sink's prepared branches. An account without XA_RECOVER_ADMIN finds them by their
   * uncommitted markers, and then also gets the transactions that are still being written.
   */
  public List<TransactionId> prepared(Connection connection) throws SQLException {
    if (!mayList(connection)) {
      return new Markers(sink).uncommitted(connection);
    }
    List<TransactionId> ours = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet branch = statement.executeQuery("XA RECOVER")) {
      while (branch.next()) {
        String data = new String(branch.getBytes("data"), UTF_8);
        if (branch.getInt("gtrid_length") == globalId.length() && data.startsWith(globalId)) {
          ours.add(TransactionId.parse(data.substring(globalId.length())));
        }
      }
    }
    return ours;
  }

  void start(Connection connection, TransactionId id) throws SQLException {
    Sql.execute(connection, "XA START " + xid(id));
  }

  /** A prepared branch belongs to the server, and the connection is free for the next one. */
  void prepare(Connection connection, TransactionId id) throws SQLException {
    Sql.execute(connection, "XA END " + xid(id));
    Sql.execute(connection, "XA PREPARE " + xid(id));
  }

  /** False if MySQL does not know the branch. */
  boolean commit(Connection connection, TransactionId id) throws SQLException {
    return succeeds(connection, "XA COMMIT " + xid(id), MysqlErrorNumbers.ER_XAER_NOTA);
  }

  public void rollBackIf(Connection connection, Predicate<TransactionId> condition)
      throws SQLException {
    for (TransactionId id : prepared(connection)) {
      if (condition.test(id)) {
        succeeds(connection, "XA ROLLBACK " + xid(id), MysqlErrorNumbers.ER_XAER_NOTA);
      }
    }
  }

  private static boolean succeeds(Connection connection, String sql, int expectedError)
      throws SQLException {
    try {
      Sql.execute(connection, sql);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() != expectedError) {
        throw e;
      }
      return false;
    }
  }
}
