package dev.flinkmysql.sql.script;

import dev.flinkmysql.common.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * One statement, or one whole statement set, without its comments and last semicolon.
 *
 * @param line the line of the file on which it starts. Its own line breaks are the file's.
 */
@Internal
public record Statement(String file, int line, String sql) {
  private static final Pattern POSITION =
      Pattern.compile(
          "(?i) ?(?:at|from) line (\\d+), column (\\d+)(?: to line \\d+, column \\d+: )?");

  /** {@code 'key' = 'value'} in a list of options. */
  public record Option(Token key, Token value) {}

  /** The tokens other than spaces. */
  public List<Token> tokens() {
    return Token.split(sql).stream().filter(Token::isCode).toList();
  }

  /** Whether its first tokens are the given keywords. */
  public boolean startsWith(String... words) {
    List<Token> tokens = tokens();
    for (int i = 0; i < words.length; i++) {
      if (i >= tokens.size() || !tokens.get(i).is(words[i])) {
        return false;
      }
    }
    return true;
  }

  /** The entries of every {@code WITH (...)}, {@code SET (...)} and {@code OPTIONS (...)} hint. */
  public List<Option> options() {
    List<Token> tokens = tokens();
    List<Option> options = new ArrayList<>();
    boolean inList = false;
    for (int i = 1; i < tokens.size() - 1; i++) {
      Token before = tokens.get(i - 1);
      if (tokens.get(i).is("(")) {
        inList = before.is("WITH", "SET", "OPTIONS");
      } else if (tokens.get(i).is(")")) {
        inList = false;
      } else if (inList && tokens.get(i).is("=")) {
        options.add(new Option(before, tokens.get(i + 1)));
      }
    }
    return options;
  }

  /** {@link #options()} without their quotes. */
  public Map<String, String> optionValues() {
    Map<String, String> values = new HashMap<>();
    options().forEach(option -> values.put(option.key().value(), option.value().value()));
    return values;
  }

  public Statement replace(int start, int end, String text) {
    return new Statement(file, line, sql.substring(0, start) + text + sql.substring(end));
  }

  /** {@code file:line} of the statement's start. */
  public String place() {
    return place(0);
  }

  /** {@code file:line} of the character at an offset. */
  public String place(int offset) {
    return file + ":" + (line + sql.chars().limit(offset).filter(c -> c == '\n').count());
  }

  /** The offset of the line and column that one of Flink's errors names. */
  public Optional<Integer> offsetCitedIn(String error) {
    Matcher position = POSITION.matcher(error);
    if (!position.find()) {
      return Optional.empty();
    }
    long linesBefore = Math.max(0, Integer.parseInt(position.group(1)) - 1L);
    int lineStart = sql.lines().limit(linesBefore).mapToInt(text -> text.length() + 1).sum();
    return Optional.of(Math.max(0, lineStart + Integer.parseInt(position.group(2)) - 1));
  }

  /**
   * Removes Flink's line numbers from an error. They count from the statement, not from the file.
   */
  public static String withoutPositions(String error) {
    return POSITION.matcher(error).replaceAll("");
  }

  public Refusal refusal(String cause) {
    return refusal(0, cause);
  }

  public Refusal refusal(int offset, String cause) {
    return new Refusal(place(offset) + ": " + cause);
  }
}
