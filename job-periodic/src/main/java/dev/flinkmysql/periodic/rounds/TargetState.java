package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Servers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * An existing target, with all that decides whether the job may write to it.
 *
 * @param marked whether the table's comment says that a periodic job created it
 * @param createdAt its time of creation, which MySQL also renews at an ALTER
 */
@Internal
public record TargetState(
    Table table, boolean marked, boolean encrypted, String createdAt, List<String> triggers) {
  static final String MARK = "Kept by a periodic Flink job: see " + RoundLog.TABLE;

  /** Those of the targets that exist, in five queries. All are in one database. */
  public static Map<TableName, TargetState> read(
      Connection connection, Servers.Pinned server, List<TableName> names) throws SQLException {
    Map<TableName, TargetState> states = server.byName();
    if (names.isEmpty()) {
      return states;
    }
    TableName first = names.get(0);
    Object[] chosen =
        names.size() == 1
            ? new Object[] {first.database(), first.name()}
            : new Object[] {first.database()};
    String only = names.size() == 1 ? " AND %s = ?" : "";
    Map<TableName, Table> tables = Definitions.read(connection, server, names);
    Map<TableName, List<String>> triggers = server.byName();
    Sql.query(
        connection,
        "SELECT event_object_table, trigger_name FROM information_schema.triggers"
            + " WHERE event_object_schema = ?"
            + only.formatted("event_object_table"),
        row ->
            triggers
                .computeIfAbsent(first.sibling(row.getString(1)), name -> new ArrayList<>())
                .add(row.getString(2)),
        chosen);
    Sql.query(
        connection,
        "SELECT table_name, table_comment, CAST(create_time AS CHAR), "
            + Definitions.ENCRYPTED
            + " FROM information_schema.tables WHERE table_schema = ?"
            + only.formatted("table_name"),
        row -> {
          Table table = tables.get(first.sibling(row.getString(1)));
          if (table != null) {
            states.put(
                table.name(),
                new TargetState(
                    table,
                    MARK.equals(row.getString(2)),
                    row.getBoolean(4),
                    row.getString(3),
                    triggers.getOrDefault(table.name(), List.of())));
          }
          return true;
        },
        chosen);
    return states;
  }

  public static Optional<TargetState> find(
      Connection connection, Servers.Pinned server, TableName name) throws SQLException {
    return Optional.ofNullable(read(connection, server, List.of(name)).get(name));
  }
}
