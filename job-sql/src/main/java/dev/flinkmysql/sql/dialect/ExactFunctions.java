package dev.flinkmysql.sql.dialect;

import static org.apache.flink.table.types.inference.TypeStrategies.nullableIfArgs;

import dev.flinkmysql.common.Fatal;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategy;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

/** The scalar functions that rewritten statements call, and the text of those calls. */
@Internal
public final class ExactFunctions {
  private static final Map<String, String> OPERATORS =
      Map.of("+", "exact_add", "-", "exact_subtract", "*", "exact_multiply");

  /** A square has up to 58 digits, so it is summed in two halves, so that neither sum overflows. */
  private static final int HALF_DIGITS = 29;

  private static final BigInteger HALF = BigInteger.TEN.pow(HALF_DIGITS);

  private ExactFunctions() {}

  public static void register(TableEnvironment tables) {
    OPERATORS.forEach(
        (operator, name) ->
            tables.createTemporarySystemFunction(name, new Arithmetic(operator.charAt(0))));
    tables.createTemporarySystemFunction("exact_decimal", new DecimalArithmetic());
    tables.createTemporarySystemFunction("exact_fit", new Fit());
    tables.createTemporarySystemFunction("exact_square", new HalfOfSquare());
    tables.createTemporarySystemFunction("exact_variance", new Variance());
  }

  static String arithmetic(String operator, String left, String right) {
    return "%s(%s, %s)".formatted(OPERATORS.get(operator), left, right);
  }

  static String decimal(String operator, String left, String right, DecimalType result) {
    return "exact_decimal(%s, %s, '%s', %s, %s)"
        .formatted(left, right, operator, result.getPrecision(), result.getScale());
  }

  /** Flink's own cast to a type that is too small wraps an integer, and makes a DECIMAL NULL. */
  static String fit(String value, LogicalType type) {
    if (type instanceof DecimalType decimal) {
      return decimal("+", value, "0", decimal);
    }
    return type.is(LogicalTypeFamily.INTEGER_NUMERIC)
        ? "CAST(exact_fit(%s, '%2$s') AS %2$s)".formatted(value, type.getTypeRoot())
        : NumericExpression.cast(value, type);
  }

  /**
   * Flink computes a variance from sums in the argument's type. Even in DOUBLEs, little is left of
   * it when the values are large and close together. These sums are Flink's too, but exact.
   */
  static String variance(String function, String value, int scale, String clauses) {
    return ("exact_variance('%s', %4$s, COUNT(%2$s)%3$s, SUM(exact_square(%2$s, %4$s, 0))%3$s,"
            + " SUM(exact_square(%2$s, %4$s, 1))%3$s, SUM(exact_square(%2$s, %4$s, 2))%3$s)")
        .formatted(function, value, clauses, scale);
  }

  private static BigDecimal decimal(Number number) {
    return number instanceof BigDecimal exact ? exact : new BigDecimal(number.toString());
  }

  /** The function takes numbers of any type, and its result is NOT NULL if its arguments are. */
  private static TypeInference returning(Function<CallContext, DataType> type) {
    TypeStrategy result = call -> Optional.of(type.apply(call).notNull());
    return TypeInference.newBuilder().outputTypeStrategy(nullableIfArgs(result)).build();
  }

  private static int literal(CallContext call, int argument) {
    return call.getArgumentValue(argument, Integer.class).orElseThrow();
  }

  /** Computes in 64 bits, and fails if the result needs more, as MySQL does. */
  public static final class Arithmetic extends ScalarFunction {
    private static final long serialVersionUID = 1L;
    private final char operator;

    Arithmetic(char operator) {
      this.operator = operator;
    }

    public @Nullable Long eval(@Nullable Number a, @Nullable Number b) {
      if (a == null || b == null) {
        return null;
      }
      try {
        return switch (operator) {
          case '+' -> Math.addExact(a.longValue(), b.longValue());
          case '-' -> Math.subtractExact(a.longValue(), b.longValue());
          default -> Math.multiplyExact(a.longValue(), b.longValue());
        };
      } catch (ArithmeticException e) {
        throw new Fatal(
            "%s %s %s is out of range for BIGINT. CAST one side AS DECIMAL(19, 0)."
                .formatted(a, operator, b));
      }
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory factory) {
      return returning(call -> DataTypes.BIGINT());
    }
  }

  /** Computes as Flink does, but into a given type, whatever the widths of the operands. */
  public static final class DecimalArithmetic extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public @Nullable BigDecimal eval(
        @Nullable Number a, @Nullable Number b, String operator, Integer digits, Integer scale) {
      if (a == null || b == null) {
        return null;
      }
      BigDecimal result =
          switch (operator) {
            case "+" -> decimal(a).add(decimal(b));
            case "-" -> decimal(a).subtract(decimal(b));
            case "*" -> decimal(a).multiply(decimal(b));
            default -> decimal(a).divide(decimal(b), new MathContext(DecimalType.MAX_PRECISION));
          };
      BigDecimal rounded = result.setScale(scale, RoundingMode.HALF_UP);
      if (rounded.precision() > digits) {
        throw new Fatal(
            "%s is out of range for DECIMAL(%s, %s). CAST its integers AS DECIMAL(29, 0)."
                .formatted(rounded, digits, scale));
      }
      return rounded;
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory factory) {
      return returning(call -> DataTypes.DECIMAL(literal(call, 3), literal(call, 4)));
    }
  }

  /** As MySQL's strict INSERT: a fraction is rounded, and a value out of range is an error. */
  public static final class Fit extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public @Nullable Long eval(@Nullable Number value, String type) {
      if (value == null) {
        return null;
      }
      int bits =
          switch (type) {
            case "TINYINT" -> Byte.SIZE;
            case "SMALLINT" -> Short.SIZE;
            case "INTEGER" -> Integer.SIZE;
            default -> Long.SIZE;
          };
      BigInteger whole =
          value instanceof Long exact
              ? BigInteger.valueOf(exact)
              : decimal(value).setScale(0, RoundingMode.HALF_UP).toBigInteger();
      if (whole.bitLength() >= bits) {
        throw new Fatal(
            ("%s is out of range for the %s that takes it. If that is a column, give it a wider"
                    + " type. If not, CAST the operands AS DECIMAL(19, 0).")
                .formatted(value, type));
      }
      return whole.longValue();
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory factory) {
      return returning(call -> DataTypes.BIGINT());
    }
  }

  /**
   * Part 0 is the number's digits up to the scale, without the point, and parts 1 and 2 the upper
   * and lower half of their square.
   */
  public static final class HalfOfSquare extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public @Nullable BigDecimal eval(@Nullable Number value, Integer scale, Integer part) {
      if (value == null) {
        return null;
      }
      BigInteger digits = decimal(value).setScale(scale, RoundingMode.UNNECESSARY).unscaledValue();
      if (digits.abs().compareTo(HALF) >= 0) {
        throw new Fatal(
            "%s has more than %s digits, too many for an exact variance. CAST it AS DOUBLE."
                .formatted(value, HALF_DIGITS));
      }
      return new BigDecimal(part == 0 ? digits : digits.pow(2).divideAndRemainder(HALF)[part - 1]);
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory factory) {
      return returning(call -> DataTypes.DECIMAL(HALF_DIGITS, 0));
    }
  }

  /** STDDEV and VARIANCE are those of a sample, as in Flink. */
  public static final class Variance extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public @Nullable Double eval(
        String function,
        Integer scale,
        Long count,
        @Nullable BigDecimal sum,
        @Nullable BigDecimal upper,
        @Nullable BigDecimal lower) {
      long freedom = function.endsWith("_POP") ? count : count - 1;
      if (sum == null || upper == null || lower == null || freedom <= 0) {
        return null;
      }
      BigDecimal n = BigDecimal.valueOf(count);
      BigDecimal squares = upper.movePointRight(HALF_DIGITS).add(lower);
      double variance =
          n.multiply(squares)
              .subtract(sum.pow(2))
              .divide(n.multiply(BigDecimal.valueOf(freedom)), MathContext.DECIMAL128)
              .movePointLeft(2 * scale)
              .doubleValue();
      return function.startsWith("STDDEV") ? Math.sqrt(variance) : variance;
    }

    @Override
    public TypeInference getTypeInference(DataTypeFactory factory) {
      return TypeInference.newBuilder()
          .outputTypeStrategy(call -> Optional.of(DataTypes.DOUBLE()))
          .build();
    }
  }
}
