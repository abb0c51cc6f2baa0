package dev.flinkmysql.common.mysql;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Follows a table's definition while a job runs. A change that the job cannot write through counts
 * as an outage: the job names it, waits, and goes on by itself once the table is mended.
 */
@Internal
public final class TableWatch implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final Pattern NEXT_NUMBER = Pattern.compile(" AUTO_INCREMENT=\\d+");

  private record Seen(String ddl, Table table) {}

  private final Table checked;
  private transient volatile @Nullable Seen seen;

  /** Takes the definition that the job checked before it started. */
  public TableWatch(Table checked) {
    this.checked = checked;
  }

  public TableName name() {
    return checked.name();
  }

  /**
   * The definition that holds until the caller's transaction ends. Explaining an INSERT takes the
   * metadata lock that a real one would, which keeps every ALTER out, and needs no more privileges.
   */
  public Table current(Connection connection) throws SQLException {
    try {
      // The other formats, one of which is the default of MySQL 9.6, fail on a view.
      String explain = "EXPLAIN FORMAT = TRADITIONAL INSERT INTO %s () VALUES ()";
      Sql.execute(connection, explain.formatted(checked.name().sql()));
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT) {
        throw e;
      }
      throw new SQLTransientException(
          checked.name()
              + " waits behind another session's ALTER TABLE or LOCK TABLES, which SHOW PROCESSLIST names.");
    }
    return peek(connection);
  }

  /** The definition of this moment, without a lock. One quick statement if it is unchanged. */
  public Table peek(Connection connection) throws SQLException {
    String ddl = ddl(connection);
    Seen last = seen;
    if (last == null || ddl.isEmpty() || !last.ddl().equals(ddl)) {
      Table now =
          Table.find(connection, checked.name())
              .orElseThrow(() -> changed("is missing. Put it back"));
      last = new Seen(ddl, now);
      seen = last;
    }
    return last.table();
  }

  /** The columns that the job writes, as {@code now} defines them, if rows can still be stored. */
  public List<Column> written(Table now, List<String> names) throws SQLException {
    if (!now.engine().equals(checked.engine())) {
      throw changed("is no longer " + checked.engine() + ". Change it back");
    }
    List<Column> written = new ArrayList<>();
    for (String name : names) {
      written.add(
          now.column(name)
              .filter(found -> !found.generated())
              .orElseThrow(
                  () ->
                      changed(
                          "has lost the column %s, which the job writes. Put it back"
                              .formatted(name))));
    }
    for (Column column : now.columns()) {
      if (column.required() && !written.contains(column)) {
        throw changed(
            "has a column %s that needs a value, and the job has none. Give it a default or allow NULL"
                .formatted(column.name()));
      }
    }
    return written;
  }

  /** For upserts: a lost unique key would repeat rows, and a new one overwrite other rows. */
  public void requireSameUniqueKeys(Table now) throws SQLException {
    if (!uniqueKeys(now).equals(uniqueKeys(checked))) {
      throw changed(
          "has the unique keys %s in place of %s. Put those back"
              .formatted(uniqueKeys(now), uniqueKeys(checked)));
    }
  }

  /** The outage for a table that {@code problem}, which ends with what to do about it. */
  public SQLException changed(String problem) {
    return new SQLTransientException(
        "%s %s, and the job goes on. No row is lost.".formatted(checked.name(), problem));
  }

  private static Set<List<String>> uniqueKeys(Table table) {
    return table.uniqueKeys().stream().map(Index::columns).collect(Collectors.toSet());
  }

  /** Empty for a view, and for an account that has privileges only on columns. */
  private String ddl(Connection connection) throws SQLException {
    String ddl = checked.showCreate(connection).orElse("");
    // A view's text stays the same when the tables under it change.
    return ddl.startsWith("CREATE TABLE") ? NEXT_NUMBER.matcher(ddl).replaceFirst("") : "";
  }
}
