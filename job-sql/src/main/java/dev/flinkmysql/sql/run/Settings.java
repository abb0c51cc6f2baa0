package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** SET and RESET, which Flink leaves to its SQL client. */
final class Settings {
  private static final Pattern ASSIGNMENT = Pattern.compile("(?s)([^=]+)=(.+)");

  private final Map<String, String> values = new TreeMap<>();

  Map<String, String> values() {
    return values;
  }

  /** Takes {@code SET 'key' = 'value'}, with or without quotes, {@code RESET 'key'} and RESET. */
  void apply(Statement statement) {
    String rest = statement.sql().substring(statement.tokens().get(0).end()).strip();
    Matcher assignment = ASSIGNMENT.matcher(rest);
    if (statement.startsWith("SET") && assignment.matches()) {
      values.put(text(assignment.group(1), statement), text(assignment.group(2), statement));
    } else if (statement.startsWith("SET")) {
      throw malformed(statement);
    } else if (rest.isEmpty()) {
      values.clear();
    } else {
      values.remove(text(rest, statement));
    }
  }

  /** Refuses more than one value, which most often means that a semicolon is missing. */
  private static String text(String typed, Statement statement) {
    String text = typed.strip();
    List<Token> tokens = Token.split(text);
    if (tokens.size() == 1 && tokens.get(0).kind() == Token.Kind.LITERAL) {
      return tokens.get(0).value();
    }
    if (text.matches("[^'\"`\n]+")) {
      return text;
    }
    throw malformed(statement);
  }

  private static RuntimeException malformed(Statement statement) {
    return statement.refusal("Write SET 'key' = 'value'; or RESET 'key'; with the semicolon.");
  }
}
