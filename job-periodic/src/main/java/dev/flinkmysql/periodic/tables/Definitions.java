package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** Reads what a server says about its tables, in few queries however many there are. */
@Internal
public final class Definitions {
  /** An identifier, as MySQL prints it. */
  static final Pattern QUOTED_NAME = Pattern.compile("`((?:[^`]|``)+)`");

  /** A condition on a row of information_schema.tables. */
  public static final String ENCRYPTED = "UPPER(create_options) LIKE '%ENCRYPTION=''Y''%'";

  private Definitions() {}

  /** Those of the tables that exist. Each keeps the spelling that it has in {@code names}. */
  public static Map<TableName, Table> read(
      Connection connection, Servers.Pinned server, List<TableName> names) throws SQLException {
    Map<TableName, Table> all = server.byName();
    if (names.size() <= 3) {
      for (TableName name : names) {
        Table.find(connection, name).ifPresent(table -> all.put(name, table));
      }
      return all;
    }
    for (String database : names.stream().map(TableName::database).distinct().toList()) {
      Table.findAll(connection, database).forEach(table -> all.put(table.name(), table));
    }
    Map<TableName, Table> found = server.byName();
    for (TableName name : names) {
      Table table = all.get(name);
      if (table != null) {
        found.put(name, table.named(name));
      }
    }
    return found;
  }

  /** InnoDB's estimate of the rows in all these tables. */
  public static long estimateRows(Connection connection, List<TableName> names)
      throws SQLException {
    Sql.execute(connection, "SET information_schema_stats_expiry = 0");
    long rows = 0;
    for (TableName name : names) {
      String sql =
          "SELECT SUM(table_rows) FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";
      rows +=
          Sql.query(connection, sql, row -> row.getLong(1), name.database(), name.name()).get(0);
    }
    return rows;
  }

  /**
   * Those of the tables that are encrypted, by their own clause, their database or their
   * tablespace. MySQL hides which tables a view reads, so a view counts if its database has an
   * encrypted table or is encrypted by default.
   */
  public static List<Table> encrypted(
      Connection connection, Servers.Pinned server, List<Table> tables) throws SQLException {
    List<Table> found = new ArrayList<>();
    for (String database : tables.stream().map(t -> t.name().database()).distinct().toList()) {
      // A row with an empty name stands for the database's default.
      String sql =
          "SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND %s UNION"
              + " SELECT '' FROM information_schema.schemata WHERE schema_name = ? AND default_encryption = 'YES'";
      Map<TableName, Boolean> names = server.byName();
      Sql.query(connection, sql.formatted(ENCRYPTED), row -> row.getString(1), database, database)
          .forEach(name -> names.put(new TableName(database, name), true));
      tables.stream()
          .filter(t -> t.name().database().equals(database))
          .filter(t -> isView(t) ? !names.isEmpty() : names.containsKey(t.name()))
          .forEach(found::add);
    }
    return found;
  }

  /**
   * A shadow table is the copy that pt-online-schema-change or gh-ost makes in order to alter a
   * table. Its name tells which table that is. Any other table is its own original.
   */
  public static TableName original(TableName table) {
    return table.sibling(table.name().replaceFirst("^_+(.+?)(_\\d{14})?_(new|old|gho|del)$", "$1"));
  }

  public static boolean isShadow(TableName table) {
    return !original(table).equals(table);
  }

  public static boolean isView(Table table) {
    return table.engine().equals("VIEW");
  }

  /** MySQL's error, if it refuses to prepare the statement. */
  static Optional<SQLException> rejection(Connection connection, String statement)
      throws SQLException {
    try {
      Privilege.prepare(connection, statement);
      return Optional.empty();
    } catch (SQLException e) {
      if (Endpoint.isOutage(e)) {
        throw e;
      }
      return Optional.of(e);
    }
  }

  /** Whether the account lacks a privilege for the statement, which is not run. */
  public static boolean isDenied(Connection connection, String statement) throws SQLException {
    return rejection(connection, statement).filter(Privilege::isDenied).isPresent();
  }

  static String unquote(MatchResult quotedName) {
    return quotedName.group(1).replace("``", "`");
  }
}
