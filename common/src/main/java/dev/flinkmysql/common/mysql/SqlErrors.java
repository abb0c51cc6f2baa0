package dev.flinkmysql.common.mysql;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;

/** What MySQL's errors mean for a job. */
public final class SqlErrors {
  private static final Set<Integer> TRANSIENT =
      Set.of(
          MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT,
          MysqlErrorNumbers.ER_LOCK_DEADLOCK,
          MysqlErrorNumbers.ER_QUERY_INTERRUPTED,
          MysqlErrorNumbers.ER_SESSION_WAS_KILLED,
          MysqlErrorNumbers.ER_CLIENT_INTERACTION_TIMEOUT,
          MysqlErrorNumbers.ER_TOO_MANY_USER_CONNECTIONS,
          MysqlErrorNumbers.ER_USER_LIMIT_REACHED,
          MysqlErrorNumbers.ER_MAX_PREPARED_STMT_COUNT_REACHED,
          MysqlErrorNumbers.ER_TABLE_DEF_CHANGED);

  private SqlErrors() {}

  /** Whether the same work can succeed later: after an outage, a lock conflict or a full quota. */
  public static boolean isTransient(SQLException e) {
    // An oversized packet is reported as a broken connection, but would break the next one too.
    return TRANSIENT.contains(e.getErrorCode())
        || (isConnectionFailure(e)
            && e.getErrorCode() != MysqlErrorNumbers.ER_NET_PACKET_TOO_LARGE);
  }

  /** The driver's own words for these run to several lines, most of them about packets. */
  public static String explain(SQLException e, MySql mysql) {
    return switch (e.getErrorCode()) {
      case MysqlErrorNumbers.ER_ACCESS_DENIED_ERROR ->
          "MySQL at %s refused the login: %s.%nCheck the username and password."
              .formatted(mysql, e.getMessage());
      case MysqlErrorNumbers.ER_BAD_DB_ERROR, MysqlErrorNumbers.ER_DBACCESS_DENIED_ERROR ->
          "MySQL at %s: %s.%nCheck the database in the URL, and that the account is granted it."
              .formatted(mysql, e.getMessage());
      default ->
          isConnectionFailure(e)
              ? "Cannot reach MySQL at %s: %s.%nCheck the URL, and that the server is running."
                  .formatted(mysql, rootMessage(e))
              : "MySQL at %s: %s".formatted(mysql, e.getMessage());
    };
  }

  private static boolean isConnectionFailure(SQLException e) {
    return Objects.toString(e.getSQLState(), "").startsWith("08");
  }

  private static String rootMessage(Throwable e) {
    return e.getCause() == null
        ? Objects.toString(e.getMessage(), e.toString()).lines().findFirst().orElse("")
        : rootMessage(e.getCause());
  }
}
