package dev.flinkmysql.common.mysql;

import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_ACCESS_DENIED_ERROR;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_BAD_DB_ERROR;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_DBACCESS_DENIED_ERROR;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_NET_PACKET_TOO_LARGE;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_PLUGIN_IS_NOT_LOADED;
import static com.mysql.cj.exceptions.MysqlErrorNumbers.ER_TRANS_CACHE_FULL;

import com.mysql.cj.jdbc.exceptions.PacketTooBigException;
import dev.flinkmysql.common.Fatal;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * What MySQL's errors mean, for every job. An error is the fault of one row, or an outage that the
 * job waits out. Any other error stops the job.
 */
@Internal
public final class SqlErrors {
  /** SQLSTATE's classes for bad data, a broken constraint, and a trigger's own SIGNAL. */
  private static final List<String> ROW_STATES = List.of("22", "23", "45");

  /**
   * Faults of a row that MySQL files under other classes. "No default" (1364) is none: rows are
   * checked for that before they are sent, so it means that the table has changed.
   */
  private static final Set<Integer> ROW_ERRORS =
      Set.of(
          1118, // The row is too large.
          1265, // No member of the ENUM or SET.
          1300, // Characters that the column's character set lacks.
          1366, // As 1300.
          1411, // The function of a generated column rejects the value.
          1526, // No partition for the value.
          1644, // A trigger's SIGNAL.
          3643, // A geometry with another SRID than its column's.
          3751, // The value does not fit an index on an expression.
          3819, // A CHECK constraint.
          3854, // As 1300.
          3905, // Too many values for a multi-valued index.
          3906, // Too many bytes for one.
          3988); // As 1300.

  /** SQLSTATE's classes for a transaction or branch that was rolled back. */
  private static final List<String> OUTAGE_STATES = List.of("40", "XA1");

  /** A proxy with no backend answers with the errors of a MySQL client, or with ProxySQL's own. */
  private static final Set<Integer> NO_BACKEND =
      Set.of(2002, 2003, 2005, 2006, 2013, 2055, 9001, 9002);

  private static final Set<Integer> OUTAGE_ERRORS =
      Set.of(
          1021, // The disk is full.
          1041, // The server is out of memory.
          1049, // No such database, as while a backup is loaded.
          1114, // The table is full.
          1135, // The server cannot start a thread.
          1146, // No such table, as between two renames.
          1180, // The commit failed in the storage engine.
          1203, // The account has too many connections.
          1205, // A lock wait timed out.
          1226, // The account has used up a quota.
          1290, // read_only is on, as in a switchover.
          1317, // KILL QUERY.
          1412, // The table was altered during the statement.
          1461, // Too many prepared statements.
          1615, // A prepared statement's table was altered.
          1792, // The session is on a later host of its URL, which is only read.
          1836, // As 1290.
          3032, // offline_mode is on.
          3100, // Group replication refused the commit.
          3169, // KILL.
          3989, // The database is READ ONLY.
          4031); // The connection was idle past wait_timeout.

  private static final Set<Integer> TOO_LARGE =
      Set.of(
          ER_TRANS_CACHE_FULL, // Over max_binlog_cache_size.
          3100, // Group Replication refused the commit.
          3231); // The keys that it has written are over Group Replication's limit.

  private static final String NO_SUCH_COLUMN = "S0022";

  private SqlErrors() {}

  /** Whether the statement could succeed without one of its rows. MySQL has undone only it. */
  public static boolean isFaultOfRow(SQLException e) {
    return hasState(e, ROW_STATES)
        || ROW_ERRORS.contains(e.getErrorCode())
        || e instanceof PacketTooBigException;
  }

  /**
   * Whether MySQL has refused a transaction for its size. Group Replication gives the same error
   * once when a member leaves its group, so a {@link Session} believes it only at the third time.
   */
  public static boolean isTooLarge(SQLException e) {
    return TOO_LARGE.contains(e.getErrorCode());
  }

  /** Whether it is an outage: the same work can succeed later. */
  public static boolean isTransient(SQLException e) {
    return e instanceof SQLTransientException
        || OUTAGE_ERRORS.contains(e.getErrorCode())
        || hasState(e, OUTAGE_STATES)
        // An oversized packet is reported as a broken connection, but would break the next one too.
        || (isUnreachable(e) && e.getErrorCode() != ER_NET_PACKET_TOO_LARGE);
  }

  /** Whether it is an outage that is left to a restart. A transaction that is too large is none. */
  public static boolean needsRestart(SQLException e) {
    return isTransient(e) && !isTooLarge(e);
  }

  /** A trigger's SIGNAL may use any number, so the number alone does not tell. */
  static boolean isUnreachable(SQLException e) {
    return hasState(e, List.of("08"))
        || (NO_BACKEND.contains(e.getErrorCode()) && !isFaultOfRow(e));
  }

  /** What a running job throws. Flink restarts it after an outage, and after nothing else. */
  public static RuntimeException failure(SQLException e, MySql mysql) {
    // The driver's own errors have no number. They follow a connection that we broke off, unless
    // the program has asked for a column that the result does not have.
    boolean brokenOff =
        e.getErrorCode() == 0 && !isFaultOfRow(e) && !NO_SUCH_COLUMN.equals(e.getSQLState());
    if (hasLeftGroup(e, mysql)) {
      String left = "MySQL at %s has left its group: %s".formatted(mysql, e.getMessage());
      return new IllegalStateException(left, new SQLTransientException(left));
    }
    if (needsRestart(e) || brokenOff) {
      return new IllegalStateException(explain(e, mysql), e);
    }
    return new Fatal(
        explain(e, mysql) + "\nCorrect that, then start the job again. No data is lost.", e);
  }

  /** The driver's own words for these run to several lines, most of them about packets. */
  public static String explain(SQLException e, MySql mysql) {
    if (e.getErrorCode() == ER_ACCESS_DENIED_ERROR) {
      return "MySQL at %s refused the login: %s.%nCheck the username and password."
          .formatted(mysql, e.getMessage());
    }
    if (e.getErrorCode() == ER_BAD_DB_ERROR || e.getErrorCode() == ER_DBACCESS_DENIED_ERROR) {
      return "MySQL at %s: %s.%nCheck the database in the URL, and that the account is granted it."
          .formatted(mysql, e.getMessage());
    }
    if (e.getErrorCode() == ER_PLUGIN_IS_NOT_LOADED) {
      return ("MySQL at %s refused the login: %s.%nCheck the username: MySQL gives this answer for"
              + " some names that it does not know. If the account exists, change it with ALTER USER"
              + " ... IDENTIFIED WITH caching_sha2_password BY 'PASSWORD'.")
          .formatted(mysql, e.getMessage());
    }
    if (isTooLarge(e)) {
      return "MySQL at %s refused a transaction that cannot be split: %s%nRaise %s."
          .formatted(
              mysql,
              e.getMessage(),
              e.getErrorCode() == ER_TRANS_CACHE_FULL
                  ? "max_binlog_cache_size"
                  : "group_replication_transaction_size_limit, unless the server has just left its group");
    }
    if (!isUnreachable(e)) {
      return "MySQL at %s: %s".formatted(mysql, e.getMessage());
    }
    if (rootMessage(e).startsWith("Public Key Retrieval")) {
      return ("MySQL at %s needs TLS or its public key for this login. Add sslMode=REQUIRED or"
              + " serverRSAPublicKeyFile=FILE to the URL or, on a network that you trust,"
              + " allowPublicKeyRetrieval=true.")
          .formatted(mysql);
    }
    return "Cannot reach MySQL at %s: %s.%nCheck the URL, and that the server is running."
        .formatted(mysql, rootMessage(e));
  }

  /**
   * Whether a refused commit means that the server has left its group, and not that the transaction
   * is too large. Such a server becomes read-only or shuts down. Behind a proxy another member may
   * answer, so this only chooses between waiting and stopping.
   */
  private static boolean hasLeftGroup(SQLException e, MySql mysql) {
    if (!isTooLarge(e) || !isTransient(e)) {
      return false;
    }
    try (Connection connection = mysql.connect()) {
      return Sql.query(connection, "SELECT @@read_only", row -> row.getBoolean(1)).get(0);
    } catch (SQLException unreachable) {
      return true;
    }
  }

  private static boolean hasState(SQLException e, List<String> classes) {
    return classes.stream().anyMatch(Objects.toString(e.getSQLState(), "")::startsWith);
  }

  private static String rootMessage(Throwable e) {
    return e.getCause() == null
        ? Objects.toString(e.getMessage(), e.toString()).lines().findFirst().orElse("")
        : rootMessage(e.getCause());
  }
}
