package dev.flinkmysql.sql.dialect;

import static java.util.Objects.requireNonNullElse;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.APPROXIMATE_NUMERIC;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.EXACT_NUMERIC;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.INTEGER_NUMERIC;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.BIGINT;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.DECIMAL;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.DOUBLE;

import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * An expression that Flink may get wrong over integers, or that a widened value may reach.
 *
 * @param name the operator, or the function in upper case
 * @param parts an operator's two sides; an aggregate's argument, then its FILTER and OVER clauses;
 *     or all of a choice, in which every second part is a value
 * @param query the offset of the SELECT that it belongs to
 */
record NumericExpression(Kind kind, String name, Span span, List<Span> parts, int query) {
  enum Kind {
    ARITHMETIC,
    SUM,
    /** A SUM in a division stays a BIGINT. Saved state depends on this form of the division. */
    DIVIDED_SUM,
    AVG,
    VARIANCE,
    /** A division, or arithmetic with a fraction. Its scale follows from its operands' widths. */
    SCALED,
    /** CASE, COALESCE and the like, whose scale also follows from the widths of their values. */
    CHOICE,
    /** GREATEST or LEAST, in which Flink fails if it must convert a DECIMAL that is NULL. */
    EXTREME,
    /** A value that returns to its ordinary type. */
    ARGUMENT,
    /** The argument of a function that takes only whole numbers, so an average is rounded. */
    INT_ARGUMENT,
    BIGINT_ARGUMENT,
    /** A value that may be any integer but no DECIMAL, such as the factor of an interval. */
    INTEGER,
    /** One side of an equality. If it has 38 digits, Flink rounds the other side to its scale. */
    COMPARED;

    /** The other kinds change only because something else has been widened. */
    boolean widens() {
      return Set.of(ARITHMETIC, SUM, DIVIDED_SUM, AVG, VARIANCE).contains(this);
    }
  }

  /** Offsets in the statement. */
  record Span(int start, int end) {
    String in(String sql) {
      return sql.substring(start, end);
    }
  }

  /** Ten digits more than a BIGINT. With all 38, a UNION or CASE would have none for a fraction. */
  private static final LogicalType BIG_SUM = new DecimalType(29, 0);

  private static final LogicalType AVERAGE = new DecimalType(25, 6);
  private static final LogicalType INT_AVERAGE = new DecimalType(16, 6);
  private static final LogicalType LONG = new BigIntType();
  private static final Pattern RANDOM = Pattern.compile("(?i)\\bRAND(_INTEGER)?\\s*\\(");

  /** The type in plain Flink, except that an average and a variance have room for a fraction. */
  LogicalType ordinaryType(LogicalType plain) {
    return switch (kind) {
      case AVG -> plain.is(BIGINT) ? AVERAGE : plain.is(INTEGER_NUMERIC) ? INT_AVERAGE : plain;
      case VARIANCE, INT_ARGUMENT, BIGINT_ARGUMENT ->
          requireNonNullElse(exactType(plain, plain), plain);
      default -> plain;
    };
  }

  /**
   * The type of {@link #exact}, or null if the expression is right as it stands.
   *
   * @param given the type that Flink gives it, now that the values in it are exact
   */
  @Nullable LogicalType exactType(LogicalType given, LogicalType ordinary) {
    boolean integer = given.is(INTEGER_NUMERIC);
    boolean wasInteger = ordinary.is(INTEGER_NUMERIC);
    LogicalType rescaled = hasScaleOf(given, ordinary) ? null : wasInteger ? LONG : ordinary;
    return switch (kind) {
      case ARITHMETIC -> integer ? LONG : rescaled;
      case SUM -> given.is(BIGINT) ? BIG_SUM : integer ? LONG : null;
      case DIVIDED_SUM -> integer ? LONG : null;
      case AVG -> integer ? AVERAGE : null;
      case VARIANCE -> given.is(EXACT_NUMERIC) ? new DoubleType() : null;
      case SCALED, CHOICE -> rescaled;
      case EXTREME -> {
        // One DECIMAL among literals, with its ordinary type, runs as it does in plain Flink.
        boolean asPlain = parts.size() == 3 && given.copy(true).equals(ordinary);
        boolean converts = given.is(DOUBLE) || (given.is(DECIMAL) && !asPlain);
        yield rescaled == null && converts ? given : rescaled;
      }
      case ARGUMENT -> wasInteger && !given.is(ordinary.getTypeRoot()) ? ordinary : null;
      case INT_ARGUMENT -> given.isAnyOf(BIGINT, DECIMAL, DOUBLE) ? new IntType() : null;
      case BIGINT_ARGUMENT -> given.isAnyOf(DECIMAL, DOUBLE) ? LONG : null;
      case COMPARED -> isWidest(given) && !isWidest(ordinary) ? ordinary : null;
      case INTEGER -> wasInteger && !integer ? LONG : null;
    };
  }

  /** Whether a value has the same digits after the point in both types. */
  static boolean hasScaleOf(LogicalType given, LogicalType ordinary) {
    return ordinary.is(APPROXIMATE_NUMERIC)
        ? given.is(ordinary.getTypeRoot())
        : scale(given) == scale(ordinary);
  }

  /** The exact form, given the text of the parts. */
  String exact(LogicalType given, LogicalType result, List<String> texts) {
    String first = texts.get(0);
    String last = texts.get(texts.size() - 1);
    return switch (kind) {
      case ARITHMETIC, SCALED -> {
        if (kind == Kind.ARITHMETIC && given.is(INTEGER_NUMERIC)) {
          yield ExactFunctions.arithmetic(name, first.isBlank() ? "0" : first, last);
        }
        yield result instanceof DecimalType decimal
            ? ExactFunctions.decimal(name, first, last, decimal)
            : ExactFunctions.fit(first, result) + name + ExactFunctions.fit(last, result);
      }
      case SUM -> given.is(BIGINT) ? cast(wide(texts), BIG_SUM) : aggregate(texts, "BIGINT");
      case DIVIDED_SUM ->
          given.is(BIGINT) ? ExactFunctions.fit(wide(texts), LONG) : aggregate(texts, "BIGINT");
      case AVG -> cast(wide(texts), AVERAGE);
      // Sums of distinct squares would merge n with -n, and a random argument must be drawn once.
      case VARIANCE ->
          quantifier(first).equals("DISTINCT") || RANDOM.matcher(first).find()
              ? aggregate(texts, "DOUBLE")
              : ExactFunctions.variance(name, unquantified(first), scale(given), last);
      case CHOICE, EXTREME -> {
        UnaryOperator<String> convert =
            value -> result.equals(given) ? cast(value, result) : ExactFunctions.fit(value, result);
        yield IntStream.range(0, texts.size())
            .mapToObj(i -> i % 2 == 0 ? texts.get(i) : convert.apply(texts.get(i)))
            .collect(Collectors.joining(" "));
      }
      case ARGUMENT, INT_ARGUMENT, BIGINT_ARGUMENT, INTEGER, COMPARED ->
          ExactFunctions.fit(first, result);
    };
  }

  static String cast(String value, LogicalType type) {
    return "CAST(%s AS %s)".formatted(value, type.copy(true));
  }

  private static boolean isWidest(LogicalType type) {
    return type instanceof DecimalType d && d.getPrecision() == DecimalType.MAX_PRECISION;
  }

  private static int scale(LogicalType type) {
    return type instanceof DecimalType decimal ? decimal.getScale() : 0;
  }

  private String wide(List<String> texts) {
    return aggregate(texts, "DECIMAL(19, 0)");
  }

  /** Flink's own aggregate function, over a wider argument. */
  private String aggregate(List<String> texts, String type) {
    return "%s(%s CAST(%s AS %s))%s"
        .formatted(name, quantifier(texts.get(0)), unquantified(texts.get(0)), type, texts.get(1));
  }

  private static String quantifier(String argument) {
    Token first = Token.split(argument.stripLeading()).get(0);
    return first.is("DISTINCT", "ALL") ? first.text().toUpperCase(Locale.ROOT) : "";
  }

  private static String unquantified(String argument) {
    return argument.replaceFirst("(?i)" + quantifier(argument), "");
  }
}
