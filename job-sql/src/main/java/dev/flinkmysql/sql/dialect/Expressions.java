package dev.flinkmysql.sql.dialect;

import static java.util.Map.entry;

import dev.flinkmysql.sql.dialect.NumericExpression.Kind;
import dev.flinkmysql.sql.dialect.NumericExpression.MaxWidth;
import dev.flinkmysql.sql.dialect.NumericExpression.Span;
import dev.flinkmysql.sql.script.Token;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the {@link NumericExpression}s in a query. It knows SQL's arithmetic and brackets, and
 * passes over all other syntax, which is Flink's to judge.
 */
final class Expressions {
  /** The words after which a minus is a sign, and a star is no multiplication. */
  private static final Set<String> KEYWORDS =
      Set.of(
          ("SELECT DISTINCT ALL FROM WHERE AND OR NOT ON WHEN THEN ELSE END BY HAVING QUALIFY AS OF"
                  + " IN BETWEEN SYMMETRIC ASYMMETRIC IS FOR VALUES VALUE DEFAULT JOIN UNION EXCEPT"
                  + " INTERSECT GROUP LIMIT OFFSET PLACING MEASURES")
              .split(" "));

  private static final Set<String> VARIANCES =
      Set.of("VAR_POP", "VAR_SAMP", "VARIANCE", "STDDEV_POP", "STDDEV_SAMP", "STDDEV");

  /** Their results are nested types, whose fields Flink cannot narrow again for a sink. */
  private static final Set<String> NESTING = Set.of("ROW", "COLLECT", "ARRAY_AGG");

  /**
   * The functions whose numbers must be INTs, from which argument on. Most of them pass validation
   * with a BIGINT, and fail in the running job.
   */
  private static final Map<String, Integer> INT_ARGUMENTS =
      Map.ofEntries(
          entry("SUBSTRING", 1),
          entry("SUBSTR", 1),
          entry("SUB_STRING", 1),
          entry("LEFT", 1),
          entry("RIGHT", 1),
          entry("LPAD", 1),
          entry("RPAD", 1),
          entry("REPEAT", 1),
          entry("OVERLAY", 2),
          entry("POSITION", 2),
          entry("LOCATE", 2),
          entry("INSTR", 2),
          entry("SPLIT_INDEX", 1),
          entry("REGEXP_EXTRACT", 2),
          entry("SHA2", 1),
          entry("ROUND", 1),
          entry("TRUNCATE", 1),
          entry("ARRAY_SLICE", 1),
          entry("ELT", 0),
          entry("RAND", 0),
          entry("RAND_INTEGER", 0));

  /** The same for the functions that take a BIGINT, but no DECIMAL. */
  private static final Map<String, Integer> BIGINT_ARGUMENTS =
      Map.of("TIMESTAMPADD", 1, "FROM_UNIXTIME", 0, "CHR", 0, "BIN", 0, "HEX", 0);

  /**
   * @param constant the value of integer literals and arithmetic on them, while it fits an INT
   * @param noInteger it is plain from the text alone that this is no integer
   */
  private record Operand(Span span, @Nullable BigInteger constant, boolean noInteger) {}

  private final List<Token> tokens;
  private final List<NumericExpression> expressions = new ArrayList<>();
  private int at;

  private Expressions(List<Token> tokens) {
    this.tokens = tokens;
  }

  /** From left to right, each expression after those inside it. */
  static List<NumericExpression> find(List<Token> tokens) {
    Expressions parser = new Expressions(tokens);
    parser.sequence("");
    return parser.expressions;
  }

  /** Reads up to and including the closing mark, and returns the expressions on the way. */
  private List<Operand> sequence(String close) {
    List<Operand> found = new ArrayList<>();
    boolean inLookup = false;
    while (at < tokens.size() && !take(close)) {
      // A lookup's key must have the type of the table's column.
      inLookup = is("SYSTEM_TIME") || (inLookup && !is("WHERE", "GROUP", "UNION", "JOIN"));
      if (take("/*+")) {
        skipPast("*/");
      } else if (take("PATTERN")) {
        skipPast("DEFINE");
      } else if (startsOperand()) {
        Operand operand = chain(true);
        found.add(operand);
        limit(operand, inLookup ? MaxWidth.SAME : MaxWidth.ANY);
      } else {
        at++;
      }
    }
    return found;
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
    Span span = new Span(left.span().start(), right.span().end());
    if (left.noInteger() || right.noInteger()) {
      return new Operand(span, null, true);
    }
    if (operator.is("/")) {
      limit(left, MaxWidth.BIGINT);
      limit(right, MaxWidth.BIGINT);
    }
    BigInteger constant = fold(left.constant(), operator.text(), right.constant());
    if (constant == null && !operator.is("/", "%")) {
      List<Span> operands =
          List.of(new Span(span.start(), operator.start()), new Span(operator.end(), span.end()));
      expressions.add(
          new NumericExpression(Kind.ARITHMETIC, operator.text(), span, operands, MaxWidth.ANY));
    }
    return new Operand(span, constant, false);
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
    Token first = tokens.get(at++);
    if (!first.is("+", "-")) {
      return suffixes(primary(first));
    }
    if (!startsOperand()) {
      return operand(first.start(), null, true);
    }
    Operand signed = factor();
    if (first.is("+") || signed.constant() != null) {
      BigInteger value = signed.constant();
      return operand(
          first.start(),
          value != null && first.is("-") ? value.negate() : value,
          signed.noInteger());
    }
    Span nothing = new Span(first.start(), first.start());
    return combine(new Operand(nothing, null, false), first, signed);
  }

  private Operand primary(Token first) {
    int start = first.start();
    if (first.is("(")) {
      boolean query = is("SELECT", "WITH", "VALUES");
      List<Operand> inside = sequence(")");
      return inside.size() == 1 && !query
          ? operand(start, inside.get(0).constant(), inside.get(0).noInteger())
          : operand(start, null, false);
    }
    if (first.is("CASE")) {
      sequence("END");
    } else if (first.is("INTERVAL")) {
      interval();
      return operand(start, null, true);
    } else if (first.isNumber()) {
      boolean integer = first.text().chars().allMatch(Character::isDigit);
      return operand(start, integer ? new BigInteger(first.text()) : null, !integer);
    } else if (first.kind() == Token.Kind.LITERAL || first.is("NULL") || takeLiteral()) {
      return operand(start, null, true);
    } else if (first.kind() != Token.Kind.SYMBOL && take("(")) {
      call(first);
    }
    return operand(start, null, false);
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
    Operand whole = primary;
    while (is(".", "[")) {
      if (take("[")) {
        sequence("]").forEach(element -> limit(element, MaxWidth.SAME));
      } else {
        at = Math.min(at + 2, tokens.size());
        if (take("(")) {
          sequence(")");
        }
      }
      whole = operand(primary.span().start(), null, false);
    }
    return whole;
  }

  private void call(Token function) {
    String name = function.value().toUpperCase(Locale.ROOT);
    int open = end();
    List<Operand> arguments = sequence(")");
    narrow(arguments, INT_ARGUMENTS.get(name), Kind.INT_ARGUMENT);
    narrow(arguments, BIGINT_ARGUMENTS.get(name), Kind.BIGINT_ARGUMENT);
    if (NESTING.contains(name)) {
      arguments.forEach(argument -> limit(argument, MaxWidth.SAME));
    }
    int closed = end();
    clauses();
    Kind kind =
        name.equals("SUM") || name.equals("AVG")
            ? Kind.valueOf(name)
            : VARIANCES.contains(name) ? Kind.VARIANCE : null;
    if (kind != null && !arguments.isEmpty() && open < closed) {
      List<Span> operands = List.of(new Span(open, closed - 1), new Span(closed, end()));
      expressions.add(
          new NumericExpression(
              kind, name, new Span(function.start(), end()), operands, MaxWidth.ANY));
    }
  }

  private void narrow(List<Operand> arguments, @Nullable Integer from, Kind kind) {
    for (int i = from == null ? arguments.size() : from; i < arguments.size(); i++) {
      Span span = arguments.get(i).span();
      if (arguments.get(i).constant() == null && !arguments.get(i).noInteger()) {
        int after =
            (int)
                expressions.stream()
                    .filter(expression -> expression.span().end() <= span.end())
                    .count();
        expressions.add(after, new NumericExpression(kind, "", span, List.of(span), MaxWidth.ANY));
      }
    }
  }

  /** Reads the clauses that belong to an aggregate call, such as FILTER and OVER. */
  private void clauses() {
    while (true) {
      if (is("WITHIN", "IGNORE", "RESPECT") && nextIs("GROUP", "NULLS")) {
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

  /**
   * Limits the width of the expressions inside an operand. They are among the last that were found.
   */
  private void limit(Operand operand, MaxWidth maxWidth) {
    Span span = operand.span();
    for (int i = expressions.size() - 1;
        i >= 0 && expressions.get(i).span().start() >= span.start();
        i--) {
      if (expressions.get(i).span().end() <= span.end()) {
        expressions.set(i, expressions.get(i).within(maxWidth));
      }
    }
  }

  private boolean startsOperand() {
    if (at == tokens.size()) {
      return false;
    }
    Token token = tokens.get(at);
    return token.kind() == Token.Kind.SYMBOL
        ? is("(", "+", "-")
        : !KEYWORDS.contains(token.text().toUpperCase(Locale.ROOT));
  }

  private Operand operand(int start, @Nullable BigInteger constant, boolean noInteger) {
    return new Operand(new Span(start, end()), constant, noInteger);
  }

  /** Where the last token that was read ends. */
  private int end() {
    return tokens.get(at - 1).end();
  }

  /** As in {@code DATE '2026-01-02'}. */
  private boolean takeLiteral() {
    return at < tokens.size()
        && tokens.get(at).kind() == Token.Kind.LITERAL
        && take(tokens.get(at).text());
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
    return at < tokens.size() && tokens.get(at).is(words);
  }

  private boolean nextIs(String... words) {
    return at + 1 < tokens.size() && tokens.get(at + 1).is(words);
  }
}
