package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.annotation.Internal;

/** A committer's way to MySQL, and the question that each of its steps begins with. */
@Internal
public record CommitterSession(Session session, RecoveryErrors errors) {

  /**
   * Whether the transaction is still to be committed. Stops the job unless MySQL holds all that
   * comes before it, and nothing in its place. Under the lock no other session is in the middle of
   * this commit, so the answer holds.
   */
  public boolean isPending(Connection connection, Committable committable, TransactionId id)
      throws SQLException {
    errors.sink().committingLock(id.subtask()).seize(connection);
    return !id.isCommitted(
        errors.requireLevel(connection, Expectation.beforeCommit(committable, id)).markers());
  }
}
