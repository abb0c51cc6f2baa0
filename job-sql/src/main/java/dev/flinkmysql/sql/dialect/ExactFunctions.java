package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.common.Fatal;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.apache.flink.table.types.inference.TypeStrategy;
import org.apache.flink.table.types.logical.LogicalType;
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
    tables.createTemporarySystemFunction("exact_fit", new Fit());
    tables.createTemporarySystemFunction("exact_square", new HalfOfSquare());
    tables.createTemporarySystemFunction("exact_variance", new Variance());
  }

  static String arithmetic(String operator, String left, String right) {
    return "%s(%s, %s)".formatted(OPERATORS.get(operator), left, right);
  }

  /** Flink's own cast to an integer type wraps. */
  static String fit(String value, LogicalType integer) {
    return "CAST(exact_fit(%s, '%2$s') AS %2$s)".formatted(value, integer.getTypeRoot());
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
  private static TypeInference returning(DataType type) {
    TypeStrategy result = TypeStrategies.nullableIfArgs(TypeStrategies.explicit(type.notNull()));
    return TypeInference.newBuilder().outputTypeStrategy(result).build();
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
      return returning(DataTypes.BIGINT());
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
      return returning(DataTypes.BIGINT());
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
      return returning(DataTypes.DECIMAL(HALF_DIGITS, 0));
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
