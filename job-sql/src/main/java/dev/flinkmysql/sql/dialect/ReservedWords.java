package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Finds the reserved word behind an error. Flink reserves hundreds and publishes no list, so its
 * parser is asked whether backticks would have helped.
 */
@Internal
public final class ReservedWords {
  /** In a query, one of these before a name means that something is missing in front of it. */
  private static final String CLAUSES = "(?i)SELECT|FROM|WHERE|HAVING|JOIN|ON|AND|OR|AS|LIMIT|END";

  /** This environment has no tables, so no statement that it parses can reach a server. */
  private final TableEnvironment parser =
      TableEnvironment.create(EnvironmentSettings.inStreamingMode());

  private ReservedWords() {}

  /** The word, given where Flink's error points and what it says. */
  public static Optional<String> behind(Statement statement, int offset, String error) {
    List<Token> tokens = statement.tokens();
    int at = (int) tokens.stream().filter(token -> token.end() <= offset).count();
    ReservedWords words = new ReservedWords();
    if (words.syntaxError(statement).isEmpty()) {
      // USER and the like pass the parser as calls, and are then not found as columns.
      return tokens.stream()
          .skip(at)
          .findFirst()
          .filter(token -> error.startsWith("Column '" + token.text() + "' not found"))
          .filter(words::isReserved)
          .map(Token::text);
    }
    // The parser stops at the word itself, or looks one or two tokens ahead, or has taken it.
    for (int i : new int[] {at, at + 1, at - 1, at + 2}) {
      if (i > 0
          && i < tokens.size()
          && !startsClause(tokens, i)
          && words.isReserved(tokens.get(i))
          && words.parsesFurtherQuoted(statement, tokens, i, at)) {
        return Optional.of(tokens.get(i).text());
      }
    }
    return Optional.empty();
  }

  private static boolean startsClause(List<Token> tokens, int i) {
    Token next = tokens.get(Math.min(i + 1, tokens.size() - 1));
    return tokens.get(i).text().matches(CLAUSES)
        && tokens.subList(0, i).stream().anyMatch(token -> token.is("SELECT"))
        && !next.text().toUpperCase(Locale.ROOT).matches("[,.=<>]|FROM|AS|IS|LIKE");
  }

  private boolean isReserved(Token word) {
    return word.kind() == Token.Kind.WORD
        && !word.isNumber()
        && syntaxError(new Statement("", 1, "SELECT 1 AS " + word.text())).isPresent();
  }

  /** The parser need not reach the end, because the statement may hold more such words. */
  private boolean parsesFurtherQuoted(Statement statement, List<Token> tokens, int i, int error) {
    Token word = tokens.get(i);
    Token next = tokens.get(Math.min(Math.max(i + 1, error), tokens.size() - 1));
    Statement quoted = statement.replace(word.start(), word.end(), "`" + word.text() + "`");
    return syntaxError(quoted).map(offset -> offset >= next.end() + "``".length()).orElse(true);
  }

  private Optional<Integer> syntaxError(Statement statement) {
    try {
      parser.explainSql(statement.sql());
    } catch (SqlParserException e) {
      return statement.offsetCitedIn(String.valueOf(e.getMessage())).or(() -> Optional.of(0));
    } catch (RuntimeException afterParsing) {
      // An unknown table, or a statement that has no plan.
    }
    return Optional.empty();
  }
}
