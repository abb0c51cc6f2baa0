package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * A part of a statement that Flink can validate alone: a query, or the definition of a table with
 * its computed columns.
 *
 * @param head what stands before it, such as {@code INSERT INTO t (a, b)}
 */
record Fragment(Statement statement, List<Token> head, List<Token> tokens) {
  private static final String SCRATCH_TABLE = "`(types)`";

  /** A statement set has one for each INSERT. */
  static List<Fragment> of(Statement statement) {
    List<Token> all = statement.tokens();
    List<Fragment> fragments = new ArrayList<>();
    int from = 0;
    for (int to = 0; to <= all.size(); to++) {
      if (to == all.size() || all.get(to).is(";")) {
        List<Token> part = all.subList(from, to);
        int at = isTable(statement) ? indexOf(part, "(") : queryStart(part);
        if (at >= 0) {
          fragments.add(
              new Fragment(statement, part.subList(0, at), part.subList(at, part.size())));
        }
        from = to + 1;
      }
    }
    return fragments;
  }

  int start() {
    return tokens.get(0).start();
  }

  int end() {
    return tokens.get(tokens.size() - 1).end();
  }

  String sql() {
    return statement.sql().substring(start(), end());
  }

  /** Validates a text in this fragment's place. Returns a query's column types. */
  List<LogicalType> validate(String sql, TableEnvironment tables) {
    if (isTable(statement)) {
      tables.executeSql("CREATE TEMPORARY TABLE " + SCRATCH_TABLE + sql);
      tables.dropTemporaryTable(SCRATCH_TABLE);
      return List.of();
    }
    return tables.sqlQuery(sql).getResolvedSchema().getColumnDataTypes().stream()
        .map(DataType::getLogicalType)
        .toList();
  }

  static int indexOf(List<Token> tokens, String word) {
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.get(i).is(word)) {
        return i;
      }
    }
    return -1;
  }

  private static boolean isTable(Statement statement) {
    return statement.startsWith("CREATE", "TABLE")
        || statement.startsWith("CREATE", "TEMPORARY", "TABLE");
  }

  private static int queryStart(List<Token> part) {
    for (int i = 0; i + 1 < part.size(); i++) {
      Token token = part.get(i);
      if (Stream.of("SELECT", "VALUES").anyMatch(token::is)
          || (token.is("WITH") && !part.get(i + 1).is("("))
          || (token.is("TABLE") && (i == 0 || indexOf(part, "INSERT") >= 0))) {
        int start = i;
        while (start > 0 && part.get(start - 1).is("(")) {
          start--;
        }
        return start;
      }
    }
    return -1;
  }
}
