package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.util.SerializedThrowable;

/** Turns Flink's chain of exceptions into {@code file:line: cause}. */
final class Errors {
  private static final int MOST_LINES = 8;
  private static final Pattern POSITION =
      Pattern.compile(
          "(?i) ?(?:at|from) line (\\d+), column (\\d+)(?: to line \\d+, column \\d+: )?");

  /** The reserved words that columns and tables are often named. */
  private static final Set<String> RESERVED =
      Set.of(
          ("value count user time timestamp date year month day hour minute second week quarter"
                  + " order group rank position language result start end comment system table"
                  + " function method module member match range row rows sum min max avg period"
                  + " condition release floor open close default check column filter identity"
                  + " one left right desc cursor current local global partition scope model over cube")
              .split(" "));

  private Errors() {}

  static String explain(Statement statement, Throwable failure) {
    String cause = "";
    Optional<Integer> offset = Optional.empty();
    for (Throwable t = failure; t != null; t = t.getCause()) {
      t = SerializedThrowable.get(t, Errors.class.getClassLoader());
      if (t instanceof Refusal || t instanceof Fatal) {
        return statement.place() + ": " + t.getMessage();
      }
      if (t instanceof SQLException) {
        return statement.place() + ": MySQL: " + String.valueOf(t.getMessage()).split("\n", 2)[0];
      }
      cause = Objects.toString(t.getMessage(), cause.isEmpty() ? t.toString() : cause);
      Matcher position = POSITION.matcher(cause);
      if (position.find()) {
        offset = Optional.of(offset(statement, position));
      }
    }
    String brief =
        POSITION
            .matcher(cause.split("Was expecting", 2)[0])
            .replaceAll("")
            .lines()
            .filter(line -> !line.isBlank())
            .limit(MOST_LINES)
            .collect(Collectors.joining("\n"));
    String hint =
        offset
            .flatMap(at -> reservedWordNear(statement, at))
            .map("%n%1$s is a reserved word. As a name it needs backticks: `%1$s`."::formatted)
            .orElse("");
    return statement.place(offset.orElse(0)) + ": " + brief + hint;
  }

  private static int offset(Statement statement, Matcher position) {
    int lineStart =
        statement
            .sql()
            .lines()
            .limit(Integer.parseInt(position.group(1)) - 1L)
            .mapToInt(line -> line.length() + 1)
            .sum();
    return lineStart + Integer.parseInt(position.group(2)) - 1;
  }

  /** The parser stops at the word itself, or at the token before or after it. */
  private static Optional<String> reservedWordNear(Statement statement, int offset) {
    List<Token> tokens = statement.tokens();
    int at = (int) tokens.stream().filter(token -> token.end() <= offset).count();
    for (int i : new int[] {at, at + 1, at - 1}) {
      if (i > 0
          && i < tokens.size()
          && RESERVED.contains(tokens.get(i).text().toLowerCase(Locale.ROOT))
          && standsAsName(tokens, i)) {
        return Optional.of(tokens.get(i).text());
      }
    }
    return Optional.empty();
  }

  /** Not COUNT(*), ORDER BY, TIME '12:00' or a column's type. */
  private static boolean standsAsName(List<Token> tokens, int i) {
    Token next = tokens.get(Math.min(i + 1, tokens.size() - 1));
    String before = tokens.get(i - 1).text().toUpperCase(Locale.ROOT);
    boolean table = before.matches("TABLE|INTO|VIEW|\\.");
    return (table || (!next.is("(") && !next.is("BY") && next.kind() != Token.Kind.LITERAL))
        && (table
            || tokens.get(i - 1).kind() == Token.Kind.SYMBOL
            || before.matches(
                "SELECT|DISTINCT|FROM|JOIN|WHERE|ON|AND|OR|BY|AS|FOR|WHEN|THEN|ELSE"));
  }
}
