package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Locale;

/** What a statement does. Any other statement that would start a job is refused. */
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
          "CREATE TABLE ... AS is not supported. Create the table, then INSERT INTO it.");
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
              "A statement cannot start with %.30s. A script takes SELECT, INSERT, statement sets, CREATE, ALTER, DROP, USE, SET, RESET, ADD JAR, SHOW, DESCRIBE and EXPLAIN."
                  .formatted(first));
    };
  }

  private static boolean createsTableFromQuery(List<Token> tokens) {
    List<Token> outer = tokens.stream().filter(token -> token.depth() == 0).toList();
    int table = Token.indexOf(outer, "TABLE");
    return table > 0 && outer.get(0).is("CREATE") && table < Token.indexOf(outer, "AS");
  }
}
