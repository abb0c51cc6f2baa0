package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Locale;

/** What a statement does. Whatever would start a job behind the runner's back is refused. */
enum Kind {
  SETTING,
  DECLARATION,
  /** SHOW and DESCRIBE. */
  INFORMATION,
  EXPLAIN,
  QUERY,
  /** An INSERT or a statement set. */
  INSERT;

  static Kind of(Statement statement) {
    List<Token> tokens = statement.tokens();
    String first = tokens.isEmpty() ? "" : tokens.get(0).text().toUpperCase(Locale.ROOT);
    if (createsTableFromQuery(tokens)) {
      throw statement.refusal(
          0, "CREATE TABLE ... AS is not supported. Create the table, then INSERT INTO it.");
    }
    if (statement.startsWith("EXECUTE", "STATEMENT") || statement.startsWith("EXECUTE", "INSERT")) {
      return INSERT;
    }
    return switch (first) {
      case "SET", "RESET" -> SETTING;
      case "CREATE", "DROP", "ALTER", "USE", "ADD", "LOAD", "UNLOAD" -> DECLARATION;
      case "SHOW", "DESCRIBE", "DESC" -> INFORMATION;
      case "EXPLAIN" -> EXPLAIN;
      case "SELECT", "WITH", "VALUES", "TABLE", "(" -> QUERY;
      case "INSERT" -> INSERT;
      default ->
          throw statement.refusal(
              0,
              "A statement cannot start with %.30s. A script takes SELECT, INSERT, statement sets, CREATE, ALTER, DROP, USE, SET, RESET, ADD JAR, SHOW, DESCRIBE and EXPLAIN."
                  .formatted(first));
    };
  }

  private static boolean createsTableFromQuery(List<Token> tokens) {
    if (tokens.isEmpty() || !tokens.get(0).is("CREATE")) {
      return false;
    }
    int depth = 0;
    boolean table = false;
    for (Token token : tokens) {
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      table |= token.is("TABLE");
      if (depth == 0 && token.is("AS")) {
        return table;
      }
    }
    return false;
  }
}
