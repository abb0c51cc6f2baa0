package dev.flinkmysql.periodic.rounds;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A target must have no triggers, because rows arrive in any order and may be written twice. */
final class Triggers {
  private static final Pattern TRIGGER_GRANT =
      Pattern.compile(
          "GRANT (?:ALL PRIVILEGES|[^`]*\\bTRIGGER\\b[^`]*) ON (\\*|`(?<database>.+)`)\\.(\\*|`(?<table>.+)`) TO .*");

  private Triggers() {}

  /** MySQL hides triggers from an account without TRIGGER, so the job needs it for a new target. */
  static void refuse(Connection connection, TargetState state, boolean firstUse)
      throws SQLException {
    TableName target = state.table().name();
    if (!state.triggers().isEmpty()) {
      throw new Refusal(
          state.triggers().stream()
              .map(trigger -> "\n  DROP TRIGGER " + target.sibling(trigger).sql() + ";")
              .collect(
                  joining(
                      "",
                      target + " has triggers. Choose a new table as the target, or run:",
                      "")));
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
