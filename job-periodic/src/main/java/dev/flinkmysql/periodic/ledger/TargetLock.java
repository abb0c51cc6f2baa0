package dev.flinkmysql.periodic.ledger;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/**
 * Keeps a second job off a target. MySQL's named locks need no privilege and end with their
 * connection, so a job that was killed leaves nothing to clean up.
 */
public final class TargetLock {
  /** A lock's name holds only 64 characters. */
  private static final String NAME =
      "CONCAT('periodic', SHA2(IF(@@lower_case_table_names, LOWER(?), ?), 224))";

  private TargetLock() {}

  /** Takes the locks for as long as the connection lives, or says who holds one. */
  public static Optional<String> take(Connection connection, Ledger ledger, int waitSeconds)
      throws SQLException {
    for (TableName target : ledger.targets()) {
      String name = target.sql();
      long holder =
          Sql.query(
                  connection,
                  "SELECT IF(GET_LOCK(%s, ?), -1, IS_USED_LOCK(%1$s))".formatted(NAME),
                  row -> row.getLong(1),
                  name,
                  name,
                  waitSeconds,
                  name,
                  name)
              .get(0);
      if (holder >= 0) {
        return Optional.of(
            "Another instance of this job is writing to %s, on MySQL connection %s. Stop it first."
                .formatted(target, holder));
      }
    }
    return Optional.empty();
  }
}
