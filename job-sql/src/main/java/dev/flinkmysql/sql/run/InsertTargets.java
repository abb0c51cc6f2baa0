package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * Finds each {@code INSERT INTO table (columns)}, as Flink tells a catalog only a table's name. The
 * INSERTs of a statement set are parsed one by one, so that two into one table each get their own
 * columns and key.
 */
final class InsertTargets {
  private InsertTargets() {}

  static String explain(Statement statement, TableEnvironment tables, Usage usage) {
    return isSet(statement)
        ? parseSet(statement, tables, usage).explain()
        : tables.explainSql(statement.sql());
  }

  static TableResult execute(Statement statement, TableEnvironment tables, Usage usage) {
    return isSet(statement)
        ? parseSet(statement, tables, usage).execute()
        : tables.executeSql(statement.sql());
  }

  /** A set with no INSERT has no semicolon, and is left for Flink's parser to refuse. */
  private static boolean isSet(Statement statement) {
    return statement.startsWith("EXECUTE", "STATEMENT", "SET", "BEGIN")
        && statement.tokens().stream().anyMatch(token -> token.is(";"));
  }

  private static StatementSet parseSet(Statement set, TableEnvironment tables, Usage usage) {
    StatementSet inserts = tables.createStatementSet();
    int start = set.tokens().get(3).end();
    for (Token end : set.tokens().stream().filter(token -> token.is(";")).toList()) {
      // Spaces in place of the earlier text keep the positions in Flink's errors true.
      String before = set.sql().substring(0, start).replaceAll("[^\n]", " ");
      String sql = before + set.sql().substring(start, end.start());
      usage.noteInsertedColumns(of(new Statement(set.file(), set.line(), sql), tables));
      inserts.addInsertSql(sql);
      start = end.end();
    }
    return inserts;
  }

  static Map<ObjectIdentifier, List<String>> of(Statement statement, TableEnvironment tables) {
    List<Token> tokens = statement.tokens();
    Map<ObjectIdentifier, List<String>> targets = new HashMap<>();
    for (int i = 0; i + 1 < tokens.size(); i++) {
      if (!tokens.get(i).is("INSERT")
          || !(is(tokens, i + 1, "INTO") || is(tokens, i + 1, "OVERWRITE"))) {
        continue;
      }
      List<String> name = names(tokens, i + 2, ".");
      int at = i + 1 + 2 * name.size();
      if (is(tokens, at, "/*+")) {
        while (at < tokens.size() && !is(tokens, at - 1, "*/")) {
          at++;
        }
      }
      int first = at + 1;
      boolean listed =
          is(tokens, at, "(") && Stream.of(",", ")").anyMatch(next -> is(tokens, first + 1, next));
      int n = name.size();
      if (n > 0) {
        targets.put(
            ObjectIdentifier.of(
                n > 2 ? name.get(n - 3) : tables.getCurrentCatalog(),
                n > 1 ? name.get(n - 2) : tables.getCurrentDatabase(),
                name.get(n - 1)),
            listed ? names(tokens, first, ",") : List.of());
      }
    }
    return targets;
  }

  private static List<String> names(List<Token> tokens, int first, String separator) {
    List<String> names = new ArrayList<>();
    for (int at = first;
        at < tokens.size() && (at == first || is(tokens, at - 1, separator));
        at += 2) {
      names.add(tokens.get(at).value());
    }
    return names;
  }

  private static boolean is(List<Token> tokens, int at, String text) {
    return at < tokens.size() && tokens.get(at).is(text);
  }
}
