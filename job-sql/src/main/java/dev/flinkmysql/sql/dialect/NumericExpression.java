package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Token;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * An expression that Flink may get wrong over integers, and its exact form.
 *
 * @param name the operator, or the function in upper case
 * @param operands an operator's two; an aggregate's argument, then its FILTER and OVER clauses
 */
record NumericExpression(
    Kind kind, String name, Span span, List<Span> operands, MaxWidth maxWidth) {
  enum Kind {
    ARITHMETIC,
    SUM,
    AVG,
    VARIANCE,
    /** The argument of a function that takes no wider number than an INT. */
    INT_ARGUMENT,
    BIGINT_ARGUMENT;

    /** An argument is narrowed only because something else has been widened. */
    boolean widens() {
      return this != INT_ARGUMENT && this != BIGINT_ARGUMENT;
    }
  }

  /** How wide the result may become. A value that does not fit fails the job, and never wraps. */
  enum MaxWidth {
    ANY,
    /** For an operand of a division, which a DECIMAL would turn into a division with a fraction. */
    BIGINT,
    /** Where Flink needs the very type that it would have given. */
    SAME
  }

  /** Offsets in the statement. */
  record Span(int start, int end) {}

  /** Ten digits more than a BIGINT. With all 38, a UNION or CASE would have none for a fraction. */
  private static final int SUM_DIGITS = 29;

  private static final DataType BIG_SUM = DataTypes.DECIMAL(SUM_DIGITS, 0);
  private static final DataType AVERAGE = DataTypes.DECIMAL(25, 6);
  private static final Pattern RANDOM = Pattern.compile("(?i)\\bRAND(_INTEGER)?\\s*\\(");

  NumericExpression within(MaxWidth other) {
    boolean matters = other == MaxWidth.SAME || kind == Kind.SUM;
    return matters && other.compareTo(maxWidth) > 0
        ? new NumericExpression(kind, name, span, operands, other)
        : this;
  }

  /** Whether there is anything to mend, given the type that Flink gives the expression. */
  boolean appliesTo(LogicalType type) {
    return switch (kind) {
      case ARITHMETIC, SUM, AVG -> type.is(LogicalTypeFamily.INTEGER_NUMERIC);
      case VARIANCE -> type.is(LogicalTypeFamily.EXACT_NUMERIC);
      case INT_ARGUMENT ->
          type.isAnyOf(LogicalTypeRoot.BIGINT, LogicalTypeRoot.DECIMAL, LogicalTypeRoot.DOUBLE);
      case BIGINT_ARGUMENT -> type.isAnyOf(LogicalTypeRoot.DECIMAL, LogicalTypeRoot.DOUBLE);
    };
  }

  /** The type of {@link #exact}, where the expression applies. */
  DataType exactType(LogicalType type) {
    DataType wide = maxWidth == MaxWidth.SAME ? DataTypes.of(type) : DataTypes.BIGINT();
    return switch (kind) {
      case ARITHMETIC -> wide;
      case SUM -> maxWidth == MaxWidth.ANY && type.is(LogicalTypeRoot.BIGINT) ? BIG_SUM : wide;
      case AVG -> AVERAGE;
      case VARIANCE -> DataTypes.DOUBLE();
      case INT_ARGUMENT -> DataTypes.INT();
      case BIGINT_ARGUMENT -> DataTypes.BIGINT();
    };
  }

  /** The exact form, given the text of the operands. */
  String exact(LogicalType type, List<String> texts) {
    String first = texts.get(0);
    String last = texts.get(texts.size() - 1);
    LogicalType result = exactType(type).getLogicalType();
    return switch (kind) {
      case ARITHMETIC -> {
        String call = ExactFunctions.arithmetic(name, first.isBlank() ? "0" : first, last);
        yield result.is(LogicalTypeRoot.BIGINT) ? call : ExactFunctions.fit(call, result);
      }
      case SUM -> {
        boolean big = type.is(LogicalTypeRoot.BIGINT);
        String sum = aggregate(first, big ? "DECIMAL(19, 0)" : "BIGINT", last);
        if (result.is(LogicalTypeRoot.DECIMAL)) {
          yield "CAST(%s AS %s)".formatted(sum, BIG_SUM);
        }
        yield !big && result.is(LogicalTypeRoot.BIGINT) ? sum : ExactFunctions.fit(sum, result);
      }
      case AVG -> "CAST(%s AS %s)".formatted(aggregate(first, "DECIMAL(19, 0)", last), AVERAGE);
      // Sums of distinct squares would merge n with -n, and a random argument must be drawn once.
      case VARIANCE ->
          quantifier(first).equals("DISTINCT") || RANDOM.matcher(first).find()
              ? aggregate(first, "DOUBLE", last)
              : ExactFunctions.variance(
                  name,
                  unquantified(first),
                  type instanceof DecimalType d ? d.getScale() : 0,
                  last);
      case INT_ARGUMENT, BIGINT_ARGUMENT -> ExactFunctions.fit(first, result);
    };
  }

  /** Flink's own aggregate function, over a wider argument. */
  private String aggregate(String argument, String type, String clauses) {
    return "%s(%s CAST(%s AS %s))%s"
        .formatted(name, quantifier(argument), unquantified(argument), type, clauses);
  }

  private static String quantifier(String argument) {
    Token first = Token.split(argument.stripLeading()).get(0);
    return first.is("DISTINCT") || first.is("ALL") ? first.text().toUpperCase(Locale.ROOT) : "";
  }

  private static String unquantified(String argument) {
    return argument.replaceFirst("(?i)" + quantifier(argument), "");
  }
}
