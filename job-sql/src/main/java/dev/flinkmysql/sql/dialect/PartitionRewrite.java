package dev.flinkmysql.sql.dialect;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.sql.script.InsertClause;
import dev.flinkmysql.sql.script.PartitionClause;
import dev.flinkmysql.sql.script.Script;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

/**
 * Lets PARTITION name any column of a MySQL table, where Flink takes only those of PARTITIONED BY.
 * The clause's values become constant columns of the query, and the clause itself becomes a hint
 * for the sink. Flink also merges two sinks of a statement set unless their hints differ.
 */
@Internal
public final class PartitionRewrite {
  private PartitionRewrite() {}

  /** A malformed clause, and a table that is missing or is not in MySQL, are left to Flink. */
  public static Statement rewrite(
      Statement statement, TableEnvironment tables, Predicate<InsertClause> inMySql) {
    Statement result = statement;
    List<Fragment> fragments = Fragment.of(statement);
    // From the end, so that the offsets of the others stay true.
    for (int i = fragments.size() - 1; i >= 0; i--) {
      Fragment query = fragments.get(i);
      List<Token> clause = query.head().stream().dropWhile(t -> !t.is("PARTITION")).toList();
      InsertClause insert = InsertClause.of(query.head()).orElse(null);
      List<Token> outer = clause.stream().filter(token -> token.depth() == 0).toList();
      String shape = outer.stream().skip(1).map(Token::text).collect(joining());
      if (insert != null
          && List.of("()", "()()").contains(shape)
          && !clause.get(2).is(")")
          && ServerFailures.attempt(() -> inMySql.test(insert)).orElse(false)) {
        String text = statement.sql().substring(outer.get(1).end(), outer.get(2).start());
        int start = clause.get(0).start();
        // The line breaks stay, so that Flink's errors cite the right line.
        String gap = Script.blank(statement.sql().substring(start, query.start()));
        result = result.replace(start, query.end(), gap + withValues(query, insert, text, tables));
        result = withHint(result, query.head(), start, text);
      }
    }
    return result;
  }

  /** The list of columns and the query, both with the columns that the clause gives values for. */
  private static String withValues(
      Fragment query, InsertClause insert, String text, TableEnvironment tables) {
    PartitionClause clause = PartitionClause.of(text);
    Map<String, LogicalType> types = InsertFit.columns(insert, true, tables);
    for (String column : clause.columns()) {
      if (!types.containsKey(column)) {
        throw query.refusal(
            "PARTITION names %s, but the table's columns are %s."
                .formatted(column, types.keySet()));
      }
    }
    List<String> names =
        new ArrayList<>(
            insert.columns().isEmpty()
                ? InsertFit.columns(insert, false, tables).keySet()
                : insert.columns());
    names.removeAll(clause.values().keySet());
    int selected = query.validate(query.sql(), tables).map(List::size).orElse(names.size());
    if (selected != names.size()) {
      throw query.refusal(
          "The query has %s columns, but must fill %s. Leave out each column that has a value in PARTITION."
              .formatted(selected, names));
    }
    StringBuilder constants = new StringBuilder();
    for (String name : clause.values().keySet()) {
      names.add(name);
      constants.append(", " + constant(clause.values().get(name), requireNonNull(types.get(name))));
    }
    String columns = "(" + Sql.quote(names) + ") ";
    int at = endOfSortedSelectList(query);
    return at > 0
        ? columns + new StringBuilder(query.sql()).insert(at, constants + " ")
        : columns
            + "SELECT *%s FROM (%s) AS sliced (%s)"
                .formatted(constants, query.sql(), Sql.quote(names.subList(0, selected)));
  }

  /**
   * Flink drops the ORDER BY of a subquery that has no LIMIT, so such a query gets the constants in
   * its own SELECT. Not so with ORDER BY 2, which Flink would count in the table's order of
   * columns.
   */
  private static int endOfSortedSelectList(Fragment query) {
    List<Token> outer = query.tokens().stream().filter(token -> token.depth() == 0).toList();
    int from = Token.indexOf(outer, "FROM");
    int order = Token.indexOf(outer, "ORDER");
    boolean sorted =
        from > 0
            && order > from
            && !outer.get(from - 1).is("DISTINCT")
            && outer.stream().skip(order).noneMatch(Token::isNumber)
            && outer.stream().filter(t -> t.is("SELECT", "UNION", "INTERSECT", "EXCEPT")).count()
                == 1;
    return sorted ? outer.get(from).start() - query.start() : -1;
  }

  /** Flink's own cast would cut a long text, wrap an integer and make a large DECIMAL NULL. */
  private static String constant(@Nullable Object value, LogicalType type) {
    if (value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    if (value == null) {
      return NumericExpression.cast("NULL", type);
    }
    String text = value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    if (type.is(LogicalTypeFamily.EXACT_NUMERIC) && text.matches("-?\\d+(\\.\\d+)?")) {
      // Flink's parser takes no literal of more than 19 digits.
      String exact = "CAST('%s' AS DECIMAL(38, %s))".formatted(text, new BigDecimal(text).scale());
      return type.is(LogicalTypeFamily.INTEGER_NUMERIC) ? ExactFunctions.fit(exact, type) : exact;
    }
    String literal = Token.literal(text);
    return type.is(LogicalTypeFamily.CHARACTER_STRING)
        ? literal
        : NumericExpression.cast(literal, type);
  }

  /** Flink reads only a table's first OPTIONS hint, so one that is there gets the entry. */
  private static Statement withHint(Statement statement, List<Token> head, int at, String clause) {
    String text =
        Token.split(clause.strip()).stream()
            .map(t -> t.kind() == Token.Kind.SPACE ? " " : t.text())
            .collect(joining());
    String entry = Token.literal(PartitionClause.OPTION.key()) + " = " + Token.literal(text);
    int options = Token.indexOf(head, "/*+") + 1;
    if (options > 0 && head.get(options).is("OPTIONS")) {
      int open = head.get(options + 1).end();
      return statement.replace(open, open, entry + ", ");
    }
    return statement.replace(at, at, "/*+ OPTIONS(" + entry + ") */");
  }
}
