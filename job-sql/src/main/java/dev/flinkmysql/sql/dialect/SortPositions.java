package dev.flinkmysql.sql.dialect;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.sql.script.InsertClause;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableEnvironment;

/**
 * If an INSERT lists its columns, Flink puts the query's columns into the table's order, and only
 * then counts the 2 of ORDER BY 2. So such a query becomes a subquery, which Flink leaves alone.
 */
final class SortPositions {
  private static final Pattern POSITION = Pattern.compile("ORDER BY (.* , )?\\d+\\b");
  private static final Pattern ONLY_POSITIONS =
      Pattern.compile("ORDER BY( (\\d{1,4}|,|ASC|DESC|NULLS|FIRST|LAST)(?= |$))+(?= LIMIT|$)");

  private SortPositions() {}

  static String keep(Fragment fragment, String query, TableEnvironment tables) {
    InsertClause insert = InsertClause.of(fragment.head()).orElse(null);
    List<Token> tokens = new Statement("", 1, query).tokens();
    String outer = words(tokens.stream().filter(token -> token.depth() == 0).toList());
    // Flink also reorders a query in brackets, and each side of a UNION.
    boolean nested = outer.matches("\\( \\)|.*\\b(UNION|INTERSECT|EXCEPT)\\b.*");
    if (insert == null
        || !POSITION.matcher(nested ? words(tokens) : outer).find()
        || fragment.validate(query, tables).map(List::size).orElse(-1) != insert.columns().size()
        || Collections.indexOfSubList(
                List.copyOf(InsertFit.columns(insert, true, tables).keySet()), insert.columns())
            == 0) {
      return query;
    }
    String names =
        IntStream.rangeClosed(1, insert.columns().size())
            .mapToObj(position -> "c" + position)
            .collect(joining(", "));
    // Flink drops the order of a subquery, and an AUTO_INCREMENT column would show that.
    String order =
        ONLY_POSITIONS
            .matcher(outer)
            .results()
            .map(clause -> clause.group().replaceAll("\\d+", "c$0"))
            .collect(joining());
    return " SELECT %s FROM (%s) AS sorted (%1$s) %3$s".formatted(names, query, order);
  }

  private static String words(List<Token> tokens) {
    return tokens.stream()
        .map(t -> t.kind() == Token.Kind.WORD || t.kind() == Token.Kind.SYMBOL ? t.text() : "?")
        .collect(joining(" "))
        .toUpperCase(Locale.ROOT);
  }
}
