package dev.flinkmysql.testkit;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Runs SQL scripts. The server splits them; only the client's DELIMITER command is handled here.
 */
final class SqlScript {
  private static final Pattern DELIMITER = Pattern.compile("(?im)^DELIMITER[ \\t]+(\\S+)[ \\t]*$");

  private SqlScript() {}

  static void execute(Connection connection, String script) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      for (String part : parts(script)) {
        // A later statement's error shows only when its result is fetched.
        boolean hasRows = statement.execute(part);
        while (hasRows || statement.getUpdateCount() != -1) {
          hasRows = statement.getMoreResults();
        }
      }
    }
  }

  private static List<String> parts(String script) {
    List<String> parts = new ArrayList<>();
    Matcher command = DELIMITER.matcher(script);
    String delimiter = ";";
    int start = 0;
    while (true) {
      boolean found = command.find();
      String section = script.substring(start, found ? command.start() : script.length());
      parts.addAll(
          delimiter.equals(";")
              ? List.of(section)
              : List.of(section.split("(?m)" + Pattern.quote(delimiter) + "[ \\t]*$")));
      if (!found) {
        return parts.stream().filter(part -> !part.isBlank()).toList();
      }
      delimiter = command.group(1);
      start = command.end();
    }
  }

  static String quote(String identifier) {
    return "`" + identifier.replace("`", "``") + "`";
  }
}
