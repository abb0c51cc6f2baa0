package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * A part of a statement that Flink can validate alone: a query, or the definition of a table with
 * its computed columns.
 *
 * @param head what stands before it, such as {@code INSERT INTO t (a, b)}
 */
@Internal
public record Fragment(Statement statement, List<Token> head, List<Token> tokens) {
  private static final String SCRATCH_TABLE = "`(types)`";

  /** A statement set has one for each INSERT. */
  public static List<Fragment> of(Statement statement) {
    List<Token> all = statement.tokens();
    List<Fragment> fragments = new ArrayList<>();
    int from = 0;
    for (int to = 0; to <= all.size(); to++) {
      if (to == all.size() || all.get(to).is(";")) {
        List<Token> part = all.subList(from, to);
        int at = isTable(statement) ? Token.indexOf(part, "(") : queryStart(part);
        if (at >= 0) {
          fragments.add(
              new Fragment(statement, part.subList(0, at), part.subList(at, part.size())));
        }
        from = to + 1;
      }
    }
    return fragments;
  }

  /** Replaces each fragment of the statement with the text that {@code rewrite} gives for it. */
  static Statement rewriteEach(Statement statement, Function<Fragment, String> rewrite) {
    Statement result = statement;
    List<Fragment> fragments = of(statement);
    // From the end, so that the offsets of the others stay true.
    for (int i = fragments.size() - 1; i >= 0; i--) {
      Fragment fragment = fragments.get(i);
      result = result.replace(fragment.start(), fragment.end(), rewrite.apply(fragment));
    }
    return result;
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

  Refusal refusal(String cause) {
    return statement.refusal(start(), cause);
  }

  /** Returns a query's column types, or nothing if Flink rejects the text in this place. */
  Optional<List<LogicalType>> validate(String sql, TableEnvironment tables) {
    return ServerFailures.attempt(
        () -> {
          if (isTable(statement)) {
            tables.executeSql("CREATE TEMPORARY TABLE " + SCRATCH_TABLE + sql);
            tables.dropTemporaryTable(SCRATCH_TABLE);
            return List.of();
          }
          return tables.sqlQuery(sql).getResolvedSchema().getColumnDataTypes().stream()
              .map(DataType::getLogicalType)
              .toList();
        });
  }

  private static boolean isTable(Statement statement) {
    return statement.startsWith("CREATE", "TABLE")
        || statement.startsWith("CREATE", "TEMPORARY", "TABLE");
  }

  private static int queryStart(List<Token> part) {
    for (int i = 0; i + 1 < part.size(); i++) {
      Token token = part.get(i);
      if (token.is("SELECT", "VALUES")
          || (token.is("WITH") && !part.get(i + 1).is("("))
          || (token.is("TABLE") && (i == 0 || Token.indexOf(part, "INSERT") >= 0))) {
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
