package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Servers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * The bookkeeping table that remembers which columns of a source may be copied. A mirror that
 * excludes no column needs no privilege on it.
 */
@Internal
public final class ColumnLog {
  public static final String TABLE = "flink_periodic_columns";

  private static final String DEFINITION =
      """
      (
        target_table VARCHAR(64) NOT NULL,
        position INT NOT NULL,
        column_name VARCHAR(64) NOT NULL,
        decision ENUM('copy', 'exclude', 'undecided') NOT NULL,
        revision BIGINT NOT NULL,
        PRIMARY KEY (target_table, position)
      ) ENGINE = InnoDB COLLATE utf8mb4_bin COMMENT 'format 1'
      """;

  /** A column that is UNDECIDED may hold excluded values, and only the user can set it to COPY. */
  public enum Decision {
    COPY,
    EXCLUDE,
    UNDECIDED
  }

  /** One column of a source. */
  public record Entry(int position, String column, Decision decision) {}

  private final TableName table;
  private final Servers.Pinned server;
  private final Map<TableName, List<Entry>> entries;
  private final Map<TableName, Long> revisions;

  /** Reads the entries of all targets in the database. */
  public ColumnLog(Connection connection, Servers.Pinned server, String database)
      throws SQLException {
    this.server = server;
    table = new TableName(database, TABLE);
    entries = server.byName();
    revisions = server.byName();
    if (Table.names(connection, table.database()).contains(table)) {
      Sql.query(
          connection,
          "SELECT target_table, position, column_name, UPPER(decision), revision FROM %s ORDER BY 1, 2"
              .formatted(table.sql()),
          row -> {
            TableName target = table.sibling(row.getString(1));
            revisions.put(target, row.getLong(5));
            return entries
                .computeIfAbsent(target, name -> new ArrayList<>())
                .add(
                    new Entry(row.getInt(2), row.getString(3), Decision.valueOf(row.getString(4))));
          });
    }
  }

  /**
   * Creates the table if it is missing. Refuses an account that may not use it: to that account the
   * table would look empty, as if no column had ever been excluded.
   */
  public static void require(Connection connection, String database) throws SQLException {
    TableName table = new TableName(database, TABLE);
    Ownership.requirePrivileges(connection, table);
    Privilege.createIfMissing(connection, table, DEFINITION);
  }

  /** The entries by target, as they were read. */
  public Map<TableName, List<Entry>> entries() {
    return entries;
  }

  /** Replaces the entries of these targets, all at once, and gives each a new revision. */
  public void save(Endpoint session, Map<TableName, List<Entry>> changed) {
    changed.keySet().forEach(target -> revisions.merge(target, 1L, Long::sum));
    session.transaction(
        c -> {
          for (TableName target : changed.keySet()) {
            Sql.execute(c, "DELETE FROM " + table.sql() + " WHERE target_table = ?", key(target));
            for (Entry entry : changed.getOrDefault(target, List.of())) {
              Sql.execute(
                  c,
                  "INSERT INTO " + table.sql() + " VALUES (?, ?, ?, LOWER(?), ?)",
                  key(target),
                  entry.position(),
                  entry.column(),
                  entry.decision().name(),
                  revisions.get(target));
            }
          }
          return true;
        });
  }

  /** The statement that lets these columns be copied. It matches no row once they change again. */
  public String approval(TableName target, List<String> columns) {
    return "UPDATE %s SET decision = 'copy' WHERE target_table = %s AND revision = %s AND column_name IN (%s);"
        .formatted(
            table.sql(),
            RoundLog.literal(key(target)),
            revisions.get(target),
            String.join(", ", columns.stream().map(RoundLog::literal).toList()));
  }

  private String key(TableName target) {
    return server.ignoresCase() ? target.name().toLowerCase(Locale.ROOT) : target.name();
  }
}
