package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/**
 * Flink refuses to insert a BIGINT into an INT column, whatever its value. So that a widened SUM
 * still goes where the narrow one went, each value is fitted to its column.
 */
final class InsertFit {
  private static final List<LogicalTypeRoot> BY_WIDTH =
      List.of(
          LogicalTypeRoot.TINYINT,
          LogicalTypeRoot.SMALLINT,
          LogicalTypeRoot.INTEGER,
          LogicalTypeRoot.BIGINT,
          LogicalTypeRoot.DECIMAL,
          LogicalTypeRoot.FLOAT,
          LogicalTypeRoot.DOUBLE);

  private InsertFit() {}

  /** Returns the query as it is unless it belongs to an INSERT with a column that is too narrow. */
  static String fit(
      Fragment fragment, String query, List<LogicalType> results, TableEnvironment tables) {
    List<@Nullable LogicalType> targets = targets(fragment.head(), tables);
    if (targets.size() != results.size()) {
      return query;
    }
    List<String> names = IntStream.range(0, results.size()).mapToObj(i -> "c" + i).toList();
    List<String> fitted =
        IntStream.range(0, results.size())
            .mapToObj(i -> fit(names.get(i), results.get(i), targets.get(i)))
            .toList();
    if (fitted.equals(names)) {
      return query;
    }
    String inPlace = inPlace(query, results, targets);
    return inPlace != null
        ? inPlace
        : " SELECT %s FROM (%s) AS fitted (%s)"
            .formatted(String.join(", ", fitted), query, String.join(", ", names));
  }

  /**
   * Flink drops the ORDER BY of a subquery, so a sorted query is fitted in its own SELECT. Null for
   * any other, and for one with a star or a UNION.
   */
  private static @Nullable String inPlace(
      String query, List<LogicalType> results, List<@Nullable LogicalType> targets) {
    Statement sorted = new Statement("", 1, query);
    List<Token> outer = new ArrayList<>();
    int depth = 0;
    for (Token token : sorted.tokens()) {
      depth -= token.is(")") || token.is("]") || token.is("*/") ? 1 : 0;
      if (depth == 0) {
        outer.add(token);
      }
      depth += token.is("(") || token.is("[") || token.is("/*+") ? 1 : 0;
    }
    int select = Fragment.indexOf(outer, "SELECT");
    int end = Fragment.indexOf(outer, "FROM");
    if (Fragment.indexOf(outer, "ORDER") < 0
        || outer.stream().filter(token -> token.is("SELECT")).count() != 1
        || Stream.of("DISTINCT", "ALL", "/*+").anyMatch(outer.get(select + 1)::is)) {
      return null;
    }
    int column = results.size();
    // From the end, so that the offsets of the others stay true.
    for (int i = end - 1; i >= select; i--) {
      if (i == select || outer.get(i).is(",")) {
        List<Token> item = withoutAlias(outer.subList(i + 1, end));
        Token last = item.get(item.size() - 1);
        if (--column < 0 || last.is("*")) {
          return null;
        }
        String value = query.substring(item.get(0).start(), last.end());
        String fitted = fit(value, results.get(column), targets.get(column));
        sorted = sorted.replace(item.get(0).start(), last.end(), " " + fitted);
        end = i;
      }
    }
    return column == 0 ? sorted.sql() : null;
  }

  private static List<Token> withoutAlias(List<Token> item) {
    int size = item.size();
    if (size < 2
        || item.get(size - 1).kind() == Token.Kind.SYMBOL
        || item.get(size - 1).is("END")) {
      return item;
    }
    Token before = item.get(size - 2);
    boolean alias = before.is(")") || (before.kind() != Token.Kind.SYMBOL && !before.is("OVER"));
    return item.subList(0, size - (before.is("AS") ? 2 : alias ? 1 : 0));
  }

  private static String fit(String value, LogicalType from, @Nullable LogicalType to) {
    if (to == null || BY_WIDTH.indexOf(from.getTypeRoot()) <= BY_WIDTH.indexOf(to.getTypeRoot())) {
      return value;
    }
    if (to.is(LogicalTypeFamily.INTEGER_NUMERIC)) {
      return ExactFunctions.fit(value, to);
    }
    return to.is(LogicalTypeRoot.FLOAT) ? "CAST(" + value + " AS FLOAT)" : value;
  }

  /** From {@code INSERT INTO name hints PARTITION (a = 1) (b, c)}. Mistakes are left to Flink. */
  private static List<@Nullable LogicalType> targets(List<Token> head, TableEnvironment tables) {
    int insert = Fragment.indexOf(head, "INSERT");
    if (insert < 0 || insert + 2 >= head.size()) {
      return List.of();
    }
    List<Token> rest = head.subList(insert + 2, head.size());
    String path =
        rest.stream()
            .takeWhile(t -> t.is(".") || (t.kind() != Token.Kind.SYMBOL && !t.is("PARTITION")))
            .map(Token::text)
            .collect(Collectors.joining());
    Map<String, Column> columns = new LinkedHashMap<>();
    try {
      tables.from(path).getResolvedSchema().getColumns().stream()
          .filter(Column::isPersisted)
          .forEach(c -> columns.put(c.getName(), c));
    } catch (ValidationException | SqlParserException noSuchTable) {
      ServerFailures.rethrow(noSuchTable);
      return List.of();
    }
    List<@Nullable Column> listed = new ArrayList<>();
    for (int i = Fragment.indexOf(rest, "*/") + 2; i + 1 < rest.size(); i++) {
      Token name = rest.get(i);
      if (rest.get(i - 1).is("(") || rest.get(i - 1).is(",")) {
        if (rest.get(i + 1).is("=")) {
          columns.remove(name.value());
        } else {
          listed.add(columns.get(name.value()));
        }
      }
    }
    // An INSERT that lists no columns fills only the visible ones.
    columns.values().removeIf(c -> c.getComment().orElse("").equals(Stars.INVISIBLE));
    List<@Nullable LogicalType> types = new ArrayList<>();
    for (Column column : listed.isEmpty() ? columns.values() : listed) {
      types.add(column == null ? null : column.getDataType().getLogicalType());
    }
    return types;
  }
}
