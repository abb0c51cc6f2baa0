package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.dialect.NumericExpression.Kind;
import dev.flinkmysql.sql.dialect.NumericExpression.Span;
import dev.flinkmysql.sql.script.Token;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the {@link NumericExpression}s in a query. It knows SQL's arithmetic and brackets, and
 * passes over all other syntax, which is Flink's to judge.
 */
final class Expressions {
  /** The words after which a minus is a sign, and a star is no multiplication. */
  private static final Set<String> KEYWORDS =
      words(
          """
          SELECT DISTINCT ALL FROM WHERE AND OR NOT ON WHEN THEN ELSE END BY HAVING QUALIFY AS OF IN
          BETWEEN SYMMETRIC ASYMMETRIC IS FOR VALUES VALUE DEFAULT JOIN UNION EXCEPT INTERSECT GROUP
          LIMIT OFFSET PLACING MEASURES ANY SOME""");

  /** The kind of a call, or of each of its arguments. Those of other functions are ARGUMENTs. */
  private static final Map<Kind, Set<String>> FUNCTIONS =
      Map.of(
          Kind.SUM, words("SUM"),
          Kind.AVG, words("AVG"),
          Kind.VARIANCE, words("VAR_POP VAR_SAMP VARIANCE STDDEV_POP STDDEV_SAMP STDDEV"),
          Kind.CHOICE, words("COALESCE IFNULL IF"),
          Kind.EXTREME, words("GREATEST LEAST"),
          Kind.COMPARED, words("NULLIF"),
          Kind.INTEGER, words("FLOOR CEIL CEILING"),
          Kind.BIGINT_ARGUMENT, words("TIMESTAMPADD FROM_UNIXTIME CHR BIN HEX"),
          Kind.INT_ARGUMENT,
              words(
                  """
                  SUBSTRING SUBSTR SUB_STRING LEFT RIGHT LPAD RPAD REPEAT OVERLAY POSITION LOCATE INSTR
                  SHA2 SPLIT_INDEX REGEXP_EXTRACT ROUND TRUNCATE ARRAY_SLICE ELT RAND RAND_INTEGER"""));

  /** Their brackets hold no values, or the answer is the same for a number of any width. */
  private static final Set<String> ANY_WIDTH =
      words(
          """
          COUNT MIN MAX FIRST_VALUE LAST_VALUE FIRST LAST PREV CAST TRY_CAST ABS SIGN MOD POWER
          SQRT EXP LN LOG LOG2 LOG10 JSON_ARRAY JSON_OBJECT JSON_STRING EXTRACT TRIM TIMESTAMPDIFF TABLE
          DESCRIPTOR USING KEY CUBE ROLLUP SETS GROUPING MATCH_RECOGNIZE TUMBLE HOP SESSION CUMULATE""");

  /** The same holds for only the first argument of these. */
  private static final Set<String> FIRST_OF_ANY_WIDTH =
      words("ROUND TRUNCATE LAG LEAD IF TIMESTAMPADD TO_TIMESTAMP_LTZ");

  /** These match the tokens around an operand, which stands as an underscore. */
  private static final Pattern COMPARISON = Pattern.compile("[=<>] _|_ [=<>]");

  private static final Pattern EQUALITY =
      Pattern.compile("([^<>] =|< >|CASE) _|_ (= [^>]|< >|(NOT )?IN \\( SELECT)");

  /** What is plain from the text alone. A literal here is any literal but an integer. */
  private enum Shape {
    UNKNOWN,
    NO_INTEGER,
    LITERAL,
    INTERVAL
  }

  /**
   * The tokens from one index up to another.
   *
   * @param constant the value of integer literals and arithmetic on them, while it fits an INT
   */
  private record Operand(int from, int to, @Nullable BigInteger constant, Shape shape) {
    boolean varies() {
      return constant == null && shape != Shape.LITERAL && shape != Shape.INTERVAL;
    }
  }

  private final List<Token> tokens;
  private final List<NumericExpression> expressions = new ArrayList<>();
  private int at;
  private int query;
  private boolean inLookup;

  private Expressions(List<Token> tokens) {
    this.tokens = tokens;
  }

  /** From left to right, each expression after those inside it. */
  static List<NumericExpression> find(List<Token> tokens) {
    Expressions parser = new Expressions(tokens);
    parser.sequence("");
    return parser.expressions;
  }

  /** Reads up to and including the closing mark. Returns the operands, unless it was a query. */
  private List<Operand> sequence(String close) {
    List<Operand> found = new ArrayList<>();
    int outer = query;
    boolean outerLookup = inLookup;
    while (at < tokens.size() && !take(close)) {
      query = is("SELECT", "VALUES", "MEASURES") ? tokens.get(at).end() : query;
      inLookup = is("SYSTEM_TIME") || (inLookup && !is("WHERE", "GROUP", "SELECT", "JOIN"));
      if (take("/*+")) {
        skipPast("*/");
      } else if (take("PATTERN")) {
        skipPast("DEFINE");
      } else if (startsOperand()) {
        Operand operand = chain(true);
        found.add(operand);
        String around = text(operand.from() - 2, 2) + " _ " + text(at, 4);
        // A lookup's key must have the type of the table's column.
        if ((inLookup ? COMPARISON : EQUALITY).matcher(around).find()) {
          narrow(operand, inLookup ? Kind.ARGUMENT : Kind.COMPARED);
        }
      } else {
        at++;
      }
    }
    boolean wasQuery = query != outer;
    query = outer;
    inLookup = outerLookup;
    return wasQuery ? List.of() : found;
  }

  /** Terms joined by + and -, or factors joined by *, / and %. */
  private Operand chain(boolean additive) {
    Operand left = additive ? chain(false) : factor();
    while (additive ? is("+", "-") : is("*", "/", "%")) {
      Token operator = tokens.get(at++);
      if (!startsOperand()) {
        break;
      }
      left = combine(left, operator, additive ? chain(false) : factor());
    }
    return left;
  }

  private Operand combine(Operand left, Token operator, Operand right) {
    if (left.shape() == Shape.INTERVAL || right.shape() == Shape.INTERVAL) {
      if (operator.is("*", "/")) {
        narrow(left.shape() == Shape.INTERVAL ? right : left, Kind.INTEGER);
      }
      return operand(left.from(), Shape.INTERVAL);
    }
    boolean integers = left.shape() == Shape.UNKNOWN && right.shape() == Shape.UNKNOWN;
    BigInteger constant = fold(left.constant(), operator.text(), right.constant());
    Operand whole =
        new Operand(left.from(), at, constant, integers ? Shape.UNKNOWN : Shape.NO_INTEGER);
    Span span = span(whole);
    if (integers && operator.is("/")) {
      expressions.replaceAll(
          e ->
              e.kind() == Kind.SUM && e.span().start() >= span.start()
                  ? new NumericExpression(Kind.DIVIDED_SUM, "SUM", e.span(), e.parts(), e.query())
                  : e);
    }
    boolean widens = integers && !operator.is("/");
    if (constant == null && !operator.is("%") && (widens || left.varies() || right.varies())) {
      List<Span> sides =
          List.of(new Span(span.start(), operator.start()), new Span(operator.end(), span.end()));
      add(widens ? Kind.ARITHMETIC : Kind.SCALED, operator.text(), span, sides);
    }
    return whole;
  }

  /** Constants stay as they are, since LAG and the like want a literal. */
  private static @Nullable BigInteger fold(
      @Nullable BigInteger a, String operator, @Nullable BigInteger b) {
    if (a == null || b == null) {
      return null;
    }
    BigInteger result =
        switch (operator) {
          case "+" -> a.add(b);
          case "-" -> a.subtract(b);
          case "*" -> a.multiply(b);
          default -> null;
        };
    return result != null && result.bitLength() < Integer.SIZE ? result : null;
  }

  private Operand factor() {
    int from = at;
    Token first = tokens.get(at++);
    if (!first.is("+", "-")) {
      return suffixes(primary(from, first));
    }
    if (!startsOperand()) {
      return operand(from, Shape.LITERAL);
    }
    Operand signed = factor();
    BigInteger value = signed.constant();
    if (first.is("+") || !signed.varies() || signed.shape() == Shape.NO_INTEGER) {
      return new Operand(
          from, at, value != null && first.is("-") ? value.negate() : value, signed.shape());
    }
    return combine(new Operand(from, from, null, Shape.UNKNOWN), first, signed);
  }

  private Operand primary(int from, Token first) {
    if (first.is("(")) {
      List<Operand> inside = sequence(")");
      if (inside.size() == 1) {
        return new Operand(from, at, inside.get(0).constant(), inside.get(0).shape());
      }
    } else if (first.is("CASE")) {
      List<Operand> all = sequence("END");
      choice(
          Kind.CHOICE, from, all.stream().filter(o -> isAt(o.from() - 1, "THEN", "ELSE")).toList());
    } else if (first.is("INTERVAL")) {
      interval();
      return operand(from, Shape.INTERVAL);
    } else if (first.isNumber() && first.text().chars().allMatch(Character::isDigit)) {
      return new Operand(from, at, new BigInteger(first.text()), Shape.UNKNOWN);
    } else if (first.isNumber() || isLiteral(from) || first.is("NULL") || isLiteral(at)) {
      // The word before a literal belongs to it, as in DATE '2026-01-02'.
      at += first.kind() != Token.Kind.LITERAL && isLiteral(at) ? 1 : 0;
      return operand(from, Shape.LITERAL);
    } else if (take("(")) {
      call(from, first.value().toUpperCase(Locale.ROOT));
    }
    return operand(from, Shape.UNKNOWN);
  }

  /** What follows INTERVAL: {@code '1:30' HOUR(2) TO MINUTE}. */
  private void interval() {
    if (startsOperand()) {
      factor();
    }
    do {
      at = Math.min(at + 1, tokens.size());
      if (take("(")) {
        skipPast(")");
      }
    } while (take("TO"));
  }

  /** Fields, elements, and the arguments of a function that has a database's name before it. */
  private Operand suffixes(Operand primary) {
    while (is(".", "[")) {
      if (take("[")) {
        arguments("]").forEach(element -> narrow(element, Kind.ARGUMENT));
      } else {
        at = Math.min(at + 2, tokens.size());
        if (take("(")) {
          call(primary.from(), "");
        }
      }
    }
    return at == primary.to() ? primary : operand(primary.from(), Shape.UNKNOWN);
  }

  private void call(int from, String name) {
    int open = end();
    List<Operand> arguments =
        arguments(")").stream()
            .filter(o -> !(FIRST_OF_ANY_WIDTH.contains(name) && o.from() == from + 2))
            // These are the names of columns, as in AS v (a, b).
            .filter(o -> !(isAt(from - 1, "AS", ")", "WITH") && o.to() == o.from() + 1))
            .toList();
    int closed = end();
    clauses();
    Kind kind =
        FUNCTIONS.entrySet().stream()
            .filter(entry -> entry.getValue().contains(name))
            .map(Map.Entry::getKey)
            .findAny()
            .orElse(Kind.ARGUMENT);
    if (kind.widens() && open < closed - 1) {
      List<Span> parts = List.of(new Span(open, closed - 1), new Span(closed, end()));
      add(kind, name, new Span(tokens.get(from).start(), end()), parts);
    } else if (kind == Kind.CHOICE || kind == Kind.EXTREME) {
      choice(kind, from, arguments);
    } else if (!ANY_WIDTH.contains(name.replaceFirst("_(START|END|ROWTIME|PROCTIME)$", ""))) {
      arguments.forEach(argument -> narrow(argument, kind));
    }
  }

  /** Leaves out an operand that is only a part of its argument, such as a side of a comparison. */
  private List<Operand> arguments(String close) {
    return sequence(close).stream()
        .filter(o -> isAt(o.from() - 1, "(", "[", ",", "DISTINCT", "FROM", "FOR"))
        .filter(o -> isAt(o.to(), close, ",", "FOR", "IGNORE", "RESPECT"))
        .toList();
  }

  /** Reads the clauses that belong to an aggregate call, such as FILTER and OVER. */
  private void clauses() {
    while (true) {
      if (is("WITHIN", "IGNORE", "RESPECT") && isAt(at + 1, "GROUP", "NULLS")) {
        at += 2;
      } else if (take("OVER")) {
        at += at == tokens.size() || is("(") ? 0 : 1;
      } else if (!take("FILTER")) {
        return;
      }
      if (take("(")) {
        sequence(")");
      }
    }
  }

  private void choice(Kind kind, int from, List<Operand> values) {
    List<Span> parts = new ArrayList<>();
    int start = tokens.get(from).start();
    for (Span value : values.stream().filter(Operand::varies).map(this::span).toList()) {
      parts.addAll(List.of(new Span(start, value.start()), value));
      start = value.end();
    }
    if (!parts.isEmpty()) {
      parts.add(new Span(start, end()));
      add(kind, "", new Span(tokens.get(from).start(), end()), parts);
    }
  }

  private void narrow(Operand value, Kind kind) {
    if (value.varies()) {
      add(kind, "", span(value), List.of(span(value)));
    }
  }

  private void add(Kind kind, String name, Span span, List<Span> parts) {
    int before = (int) expressions.stream().filter(e -> e.span().end() <= span.end()).count();
    expressions.add(before, new NumericExpression(kind, name, span, parts, query));
  }

  private boolean startsOperand() {
    return at < tokens.size()
        && (tokens.get(at).kind() == Token.Kind.SYMBOL
            ? is("(", "+", "-")
            : !KEYWORDS.contains(tokens.get(at).text().toUpperCase(Locale.ROOT)));
  }

  private Operand operand(int from, Shape shape) {
    return new Operand(from, at, null, shape);
  }

  private Span span(Operand operand) {
    return new Span(tokens.get(operand.from()).start(), tokens.get(operand.to() - 1).end());
  }

  /** Where the last token that was read ends. */
  private int end() {
    return tokens.get(at - 1).end();
  }

  /** That many tokens in upper case. A name or a literal is a question mark. */
  private String text(int from, int count) {
    return tokens.subList(Math.max(0, from), Math.min(from + count, tokens.size())).stream()
        .map(t -> t.text().matches("[A-Za-z(=<>]+") ? t.text().toUpperCase(Locale.ROOT) : "?")
        .collect(Collectors.joining(" "));
  }

  private boolean isLiteral(int index) {
    return index < tokens.size() && tokens.get(index).kind() == Token.Kind.LITERAL;
  }

  private void skipPast(String mark) {
    while (at < tokens.size() && !take(mark)) {
      at++;
    }
  }

  private boolean take(String word) {
    boolean there = is(word);
    at += there ? 1 : 0;
    return there;
  }

  private boolean is(String... words) {
    return isAt(at, words);
  }

  private boolean isAt(int index, String... words) {
    return index >= 0 && index < tokens.size() && tokens.get(index).is(words);
  }

  private static Set<String> words(String text) {
    return Set.of(text.split("\\s+"));
  }
}
