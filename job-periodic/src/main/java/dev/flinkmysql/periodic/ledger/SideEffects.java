package dev.flinkmysql.periodic.ledger;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Rows arrive in any order and may be written twice, which triggers and foreign keys cannot bear.
 */
final class SideEffects {
  private static final Pattern TRIGGER_GRANT =
      Pattern.compile(
          "GRANT (?:ALL PRIVILEGES|[^`]*\\bTRIGGER\\b[^`]*) ON (\\*|`(?<database>.+)`)\\.(\\*|`(?<table>.+)`) TO .*");

  private SideEffects() {}

  /** MySQL hides triggers from an account without TRIGGER, so a table's first use requires it. */
  static void refuse(Connection connection, TableName target, boolean firstUse)
      throws SQLException {
    List<String> drops = new ArrayList<>();
    drops.addAll(
        Sql.query(
            connection,
            "SELECT trigger_name FROM information_schema.triggers"
                + " WHERE event_object_schema = ? AND event_object_table = ?",
            row -> "DROP TRIGGER " + target.sibling(row.getString(1)).sql() + ";",
            target.database(),
            target.name()));
    drops.addAll(
        Sql.query(
            connection,
            "SELECT constraint_schema, table_name, constraint_name"
                + " FROM information_schema.referential_constraints"
                + " WHERE (constraint_schema, table_name) = (?, ?)"
                + " OR (unique_constraint_schema, referenced_table_name) = (?, ?)",
            row ->
                "ALTER TABLE %s DROP FOREIGN KEY %s;"
                    .formatted(
                        new TableName(row.getString(1), row.getString(2)).sql(),
                        Sql.quote(row.getString(3))),
            target.database(),
            target.name(),
            target.database(),
            target.name()));
    if (!drops.isEmpty()) {
      throw new Refusal(
          "%s has triggers or foreign keys. Choose a new table as the target, or run:%n  %s"
              .formatted(target, String.join("\n  ", drops)));
    }
    if (firstUse && !seesTriggers(connection, target)) {
      throw new Refusal(
          "%s was not created by this job, which must see that it has no triggers.%n%s"
              .formatted(
                  target, Privilege.lacking(connection, "TRIGGER", target.sql()).getMessage()));
    }
  }

  private static boolean seesTriggers(Connection connection, TableName target) throws SQLException {
    for (String grant : Sql.query(connection, "SHOW GRANTS", row -> row.getString(1))) {
      Matcher on = TRIGGER_GRANT.matcher(grant);
      if (on.matches()
          && covers(connection, on.group("database"), target.database())
          && covers(connection, on.group("table"), target.name())) {
        return true;
      }
    }
    return false;
  }

  private static boolean covers(Connection connection, @Nullable String pattern, String name)
      throws SQLException {
    return pattern == null
        || Sql.query(
                connection,
                "SELECT ? LIKE ?",
                row -> row.getBoolean(1),
                name,
                pattern.replace("``", "`"))
            .get(0);
  }
}
