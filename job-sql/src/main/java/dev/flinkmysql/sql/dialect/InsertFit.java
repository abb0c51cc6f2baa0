package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.InsertClause;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/**
 * Flink refuses to insert a BIGINT into an INT column, whatever its value. So that a widened SUM
 * still goes where the narrow one went, each value is fitted to its column. A BOOLEAN becomes 0 or
 * 1 for an integer column, since that is what MySQL's BOOLEAN is.
 */
final class InsertFit {
  private static final List<String> BY_WIDTH =
      List.of("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE");

  private InsertFit() {}

  /** Returns the query as it is unless it belongs to an INSERT with a value that needs fitting. */
  static String fit(Fragment fragment, String query, boolean widened, TableEnvironment tables) {
    List<@Nullable LogicalType> all =
        InsertClause.of(fragment.head()).map(insert -> targets(insert, tables)).orElse(List.of());
    List<LogicalType> results =
        all.isEmpty() ? List.of() : fragment.validate(query, tables).orElse(List.of());
    if (all.size() != results.size()) {
      return query;
    }
    // The numbers of a query that was not widened go where they go in plain Flink.
    List<@Nullable LogicalType> targets =
        IntStream.range(0, all.size())
            .<@Nullable LogicalType>mapToObj(
                i -> widened || results.get(i).is(LogicalTypeRoot.BOOLEAN) ? all.get(i) : null)
            .toList();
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
   * Flink drops the ORDER BY of a subquery, so a sorted query is fitted in its own SELECT. Returns
   * null for a query that is not sorted, and for one with a star or a UNION.
   */
  private static @Nullable String inPlace(
      String query, List<LogicalType> results, List<@Nullable LogicalType> targets) {
    Statement sorted = new Statement("", 1, query);
    List<Token> outer = sorted.tokens().stream().filter(token -> token.depth() == 0).toList();
    int select = Token.indexOf(outer, "SELECT");
    int end = Token.indexOf(outer, "FROM");
    if (Token.indexOf(outer, "ORDER") < 0
        || outer.stream().filter(token -> token.is("SELECT")).count() != 1
        || outer.get(select + 1).is("DISTINCT", "ALL", "/*+")) {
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
    if (to == null || !(to.is(LogicalTypeFamily.INTEGER_NUMERIC) || to.is(LogicalTypeRoot.FLOAT))) {
      return value;
    }
    if (from.is(LogicalTypeRoot.BOOLEAN)) {
      return NumericExpression.cast(value, to);
    }
    return BY_WIDTH.indexOf(from.getTypeRoot().name()) > BY_WIDTH.indexOf(to.getTypeRoot().name())
        ? ExactFunctions.fit(value, to)
        : value;
  }

  /** The types of the columns that the query fills. A column that the table lacks has none. */
  private static List<@Nullable LogicalType> targets(InsertClause insert, TableEnvironment tables) {
    // An INSERT that lists no columns fills only the visible ones.
    Map<String, LogicalType> types = columns(insert, !insert.columns().isEmpty(), tables);
    insert.partition().forEach(types::remove);
    return (insert.columns().isEmpty() ? types.keySet() : insert.columns())
        .stream().<@Nullable LogicalType>map(types::get).toList();
  }

  /** The columns of the INSERT's table that can be written. None if the table is missing. */
  static Map<String, LogicalType> columns(
      InsertClause insert, boolean withInvisible, TableEnvironment tables) {
    String path = insert.name().stream().map(Token::text).collect(Collectors.joining("."));
    List<Column> columns =
        ServerFailures.attempt(() -> tables.from(path).getResolvedSchema().getColumns())
            .orElse(List.of());
    Map<String, LogicalType> types = new LinkedHashMap<>();
    for (Column column : columns) {
      boolean invisible = column.getComment().orElse("").equals(InvisibleColumns.COMMENT);
      if (column.isPersisted() && (withInvisible || !invisible)) {
        types.put(column.getName(), column.getDataType().getLogicalType());
      }
    }
    return types;
  }
}
