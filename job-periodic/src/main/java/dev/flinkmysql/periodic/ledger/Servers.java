package dev.flinkmysql.periodic.ledger;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/** Identifies source tables by their server, since a host has many spellings. */
public final class Servers {
  private Servers() {}

  /** The source as the ledger records it. */
  public static String identify(Connection source, TableName table) throws SQLException {
    return table + " on " + Sql.query(source, "SELECT @@server_uuid", r -> r.getString(1)).get(0);
  }

  /** A cloned server shares its UUID with the original, but only one server shares its locks. */
  public static void refuseWritingToSources(
      Connection source, List<TableName> sources, MySql target, List<TableName> targets)
      throws SQLException {
    String lock = UUID.randomUUID().toString();
    boolean ignoresCase =
        Sql.query(source, "SELECT @@lower_case_table_names, GET_LOCK(?, 0)", r -> r.getInt(1), lock)
                .get(0)
            != 0;
    if (target
        .check(c -> Sql.query(c, "SELECT IS_FREE_LOCK(?)", r -> r.getBoolean(1), lock))
        .get(0)) {
      return;
    }
    for (TableName table : targets) {
      if (sources.stream()
          .anyMatch(s -> ignoresCase ? s.sql().equalsIgnoreCase(table.sql()) : s.equals(table))) {
        throw new Refusal(
            "%s is both a source and a target.%nName another with --target.table or --target.url."
                .formatted(table));
      }
    }
  }
}
