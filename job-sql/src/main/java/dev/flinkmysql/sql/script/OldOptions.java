package dev.flinkmysql.sql.script;

import static java.util.Map.entry;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/** Translates the JDBC options of Flink 1.10, which many tutorials still show. */
@Internal
public final class OldOptions {
  private static final String TYPE = "connector.type";
  private static final Set<String> NEEDLESS =
      Set.of("connector.driver", "connector.property-version", "update-mode");

  /** The other keys only lose their prefix. */
  private static final List<Map.Entry<String, String>> RENAMED =
      List.of(
          entry("connector\\.type", "connector"),
          entry("connector\\.table", "table-name"),
          entry("connector\\.read\\.", "scan."),
          entry("connector\\.write\\.flush\\.", "sink.buffer-flush."),
          entry("connector\\.write\\.", "sink."),
          entry("^connector\\.", ""));

  private OldOptions() {}

  /** Empty if the statement has no old options. */
  public static Optional<Statement> modernise(Statement statement) {
    List<Statement.Option> options = statement.options();
    Optional<Statement.Option> type =
        options.stream().filter(option -> option.key().value().equals(TYPE)).findFirst();
    if (type.isEmpty()) {
      return Optional.empty();
    }
    if (!type.get().value().value().equalsIgnoreCase("jdbc")) {
      throw statement.refusal(
          type.get().key().start(),
          "'connector.type' is an option of Flink 1.10, and is translated only for 'jdbc'."
              + " docs/flink-1x.md lists today's options.");
    }
    List<String> modern = new ArrayList<>();
    for (Statement.Option option : options) {
      String key = option.key().value();
      if (!NEEDLESS.contains(key)) {
        String value = key.equals(TYPE) ? "'jdbc'" : option.value().text();
        for (Map.Entry<String, String> rule : RENAMED) {
          key = key.replaceFirst(rule.getKey(), rule.getValue());
        }
        modern.add(Token.literal(key) + " = " + value);
      }
    }
    int start = options.get(0).key().start();
    int end = options.get(options.size() - 1).value().end();
    return Optional.of(statement.replace(start, end, String.join(",\n  ", modern)));
  }

  /**
   * Flink 1.10 upserted without a declared key, and today only a declared key does. So MySQL's key
   * is declared, if the table has none of its own and has all of those columns.
   */
  public static Statement withKey(Statement table, List<String> key) {
    List<Token> tokens = table.tokens();
    Map<String, String> columns = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (int i = 1; i < tokens.size() && !tokens.get(i).is("PRIMARY"); i++) {
      Token before = tokens.get(i - 1);
      Token token = tokens.get(i);
      if (token.depth() == 1 && before.is("(", ",")) {
        columns.put(token.value(), token.text());
      }
      if (token.depth() == 0
          && token.is(")")
          && !key.isEmpty()
          && columns.keySet().containsAll(key)) {
        String names = key.stream().map(columns::get).collect(Collectors.joining(", "));
        return table.replace(
            before.end(), before.end(), ", PRIMARY KEY (" + names + ") NOT ENFORCED");
      }
    }
    return table;
  }
}
