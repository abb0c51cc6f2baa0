package dev.flinkmysql.sql.script;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Refusal;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.jspecify.annotations.Nullable;

/**
 * What stands in the brackets of an INSERT's {@code PARTITION (shop = 7, dt)}.
 *
 * @param values a String, a BigDecimal, bytes or null, for each column that the query does not fill
 */
@Internal
public record PartitionClause(List<String> columns, Map<String, @Nullable Object> values) {
  /** Takes the clause's text to the sink of one INSERT, as a hint. */
  public static final ConfigOption<String> OPTION =
      ConfigOptions.key("$internal.partition").stringType().defaultValue("");

  public static PartitionClause of(String text) {
    PartitionClause clause = new PartitionClause(new ArrayList<>(), new LinkedHashMap<>());
    List<Token> rest = new Statement("", 1, text).tokens();
    while (!rest.isEmpty()) {
      List<Token> entry = rest.stream().takeWhile(token -> !token.is(",")).toList();
      String column = rest.get(0).value();
      if (clause.columns.contains(column)) {
        throw new Refusal("PARTITION names %s twice. Leave one out.".formatted(column));
      }
      clause.columns.add(column);
      if (entry.size() != 1) {
        clause.values.put(column, value(column, entry.stream().skip(1).toList()));
      }
      rest = rest.stream().skip(entry.size() + 1L).toList();
    }
    return clause;
  }

  private static @Nullable Object value(String column, List<Token> tokens) {
    String shape =
        tokens.stream()
            .map(t -> t.kind() == Token.Kind.LITERAL ? "''" : t.isNumber() ? "0" : t.text())
            .collect(joining())
            .toUpperCase(Locale.ROOT);
    String last = tokens.isEmpty() ? "" : tokens.get(tokens.size() - 1).value();
    return switch (shape) {
      case "=''", "=DATE''", "=TIME''", "=TIMESTAMP''" -> last;
      case "=0" -> new BigDecimal(last);
      case "=-0" -> new BigDecimal(last).negate();
      case "=TRUE" -> BigDecimal.ONE;
      case "=FALSE" -> BigDecimal.ZERO;
      case "=X''" -> HexFormat.of().parseHex(last);
      case "=NULL" -> null;
      default ->
          throw new Refusal(
              "PARTITION takes only a literal as the value of %s. To compute the value, write PARTITION (%1$s), and select it in the query."
                  .formatted(column));
    };
  }
}
