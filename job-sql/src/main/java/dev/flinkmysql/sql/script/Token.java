package dev.flinkmysql.sql.script;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * A piece of SQL text. The tokens of a text, joined, are that text.
 *
 * @param start its offset in the text
 * @param depth how many brackets and hints it is in. A bracket is not in itself.
 */
@Internal
public record Token(Kind kind, String text, int start, int depth) {
  private static final Pattern NUMBER =
      Pattern.compile("(\\d++\\.?+\\d*+|\\.\\d++)([eE][+-]?\\d++)?+(?![\\p{L}_])");

  /** A hint is code, not a comment: its two marks are symbols, with ordinary tokens between. */
  public enum Kind {
    /** Also a number, with its point and exponent. */
    WORD,
    /** In single quotes. */
    LITERAL,
    /** In backticks, or in the double quotes that Flink will object to. */
    NAME,
    VARIABLE,
    SYMBOL,
    SPACE,
    COMMENT,
    /** A quote or comment that is never closed, with all that follows it. */
    UNCLOSED
  }

  Token(Kind kind, String text, int start) {
    this(kind, text, start, 0);
  }

  public static List<Token> split(String sql) {
    List<Token> tokens = new ArrayList<>();
    int depth = 0;
    for (int at = 0; at < sql.length(); at = tokens.get(tokens.size() - 1).end()) {
      Token token = next(sql, at);
      depth -= token.is(")", "]", "*/") ? 1 : 0;
      tokens.add(new Token(token.kind, token.text, at, depth));
      depth += token.is("(", "[", "/*+") ? 1 : 0;
    }
    return tokens;
  }

  /** The position of the first token that is this keyword or symbol, or else -1. */
  public static int indexOf(List<Token> tokens, String word) {
    return IntStream.range(0, tokens.size())
        .filter(i -> tokens.get(i).is(word))
        .findFirst()
        .orElse(-1);
  }

  public static String literal(String value) {
    return "'" + value.replace("'", "''") + "'";
  }

  public int end() {
    return start + text.length();
  }

  /** Whether this is one of the given keywords, in any letter case, or of the given symbols. */
  public boolean is(String... wordsOrSymbols) {
    return Stream.of(wordsOrSymbols).anyMatch(text::equalsIgnoreCase);
  }

  public boolean isNumber() {
    return kind == Kind.WORD && NUMBER.matcher(text).matches();
  }

  /** The text without its quotes. */
  public String value() {
    if (kind != Kind.LITERAL && kind != Kind.NAME) {
      return text;
    }
    String quote = text.substring(0, 1);
    return text.substring(1, text.length() - 1).replace(quote + quote, quote);
  }

  boolean isCode() {
    return kind != Kind.SPACE && kind != Kind.COMMENT;
  }

  private static Token next(String sql, int at) {
    char first = sql.charAt(at);
    if (first == '\'' || first == '`' || first == '"') {
      int close = sql.indexOf(first, at + 1);
      while (close >= 0 && close + 1 < sql.length() && sql.charAt(close + 1) == first) {
        close = sql.indexOf(first, close + 2);
      }
      return closedBy(first == '\'' ? Kind.LITERAL : Kind.NAME, sql, at, close, 1);
    }
    if (sql.startsWith("--", at) || sql.startsWith("//", at)) {
      int lineEnd = sql.indexOf('\n', at);
      return new Token(Kind.COMMENT, sql.substring(at, lineEnd < 0 ? sql.length() : lineEnd), at);
    }
    if (sql.startsWith("/*+", at)) {
      return new Token(Kind.SYMBOL, "/*+", at);
    }
    if (sql.startsWith("/*", at)) {
      return closedBy(Kind.COMMENT, sql, at, sql.indexOf("*/", at + 2), 2);
    }
    // In "*/* note */" the star is the query's own and the slash opens a comment.
    if (sql.startsWith("*/", at) && !sql.startsWith("*/*", at)) {
      return new Token(Kind.SYMBOL, "*/", at);
    }
    if (sql.startsWith("${", at)) {
      return closedBy(Kind.VARIABLE, sql, at, sql.indexOf('}', at), 1);
    }
    if (first == '.' || Character.isDigit(first)) {
      Matcher number = NUMBER.matcher(sql).region(at, sql.length());
      if (number.lookingAt()) {
        return new Token(Kind.WORD, number.group(), at);
      }
    }
    Kind kind = kindOf(sql, at);
    int end = at + 1;
    while (kind != Kind.SYMBOL && end < sql.length() && kindOf(sql, end) == kind) {
      end++;
    }
    return new Token(kind, sql.substring(at, end), at);
  }

  private static Token closedBy(Kind kind, String sql, int at, int close, int markLength) {
    return close < 0
        ? new Token(Kind.UNCLOSED, sql.substring(at), at)
        : new Token(kind, sql.substring(at, close + markLength), at);
  }

  private static Kind kindOf(String sql, int at) {
    char c = sql.charAt(at);
    if (Character.isLetterOrDigit(c) || c == '_' || (c == '$' && !sql.startsWith("${", at))) {
      return Kind.WORD;
    }
    // Text pasted from a web page or typed with a Chinese keyboard has other spaces than ASCII's.
    return Character.isWhitespace(c) || Character.isSpaceChar(c) ? Kind.SPACE : Kind.SYMBOL;
  }
}
