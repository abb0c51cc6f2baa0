package dev.flinkmysql.sql;

import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Makes expressions that plain Flink gets right. Each number carries a bound for its size, so that
 * one which could overflow Flink's type is never used.
 */
final class GeneratedExpressions {
  /** The type in plain Flink, from narrow to wide. A fraction is a DECIMAL, FLOAT or DOUBLE. */
  enum Width {
    TINYINT(Byte.MAX_VALUE),
    SMALLINT(Short.MAX_VALUE),
    INT(Integer.MAX_VALUE),
    BIGINT(1e18),
    FRACTION(1e15);

    private final double limit;

    Width(double limit) {
      this.limit = limit;
    }
  }

  record Value(String sql, Width type, double bound) {
    Value named(String name) {
      return new Value(name, type, bound);
    }
  }

  /** These take any number as %1$s. */
  private static final List<String> OF_NUMBERS =
      List.of(
          "CAST(%1$s AS STRING)",
          "CAST(%1$s AS DOUBLE)",
          "CAST(%1$s AS DECIMAL(30, 4))",
          "%1$s > %2$s",
          "%1$s = %2$s",
          "%1$s <> CAST(%1$s + 0.25 AS DECIMAL(20, 2))",
          "%1$s BETWEEN %2$s AND 100",
          "%1$s IN (1, 2, 3, 4, %2$s)",
          "%1$s IS DISTINCT FROM %2$s",
          "CASE %1$s WHEN %2$s THEN 'same' ELSE 'other' END",
          "SIGN(%1$s + 1)",
          "POWER(%1$s, 2)",
          "SQRT(ABS(%1$s))",
          "ATAN(%1$s)",
          "PRINTF('%%s', %1$s)",
          "JSON_OBJECT('n' VALUE %1$s)",
          "CAST(ARRAY[%1$s, %2$s] AS STRING)",
          "CAST(MAP['n', %1$s] AS STRING)",
          "CAST(ROW(1, (%1$s)) AS STRING)");

  /** These take integers. %3$s is an INT from 1 to 5. */
  private static final List<String> OF_INTEGERS =
      List.of(
          "PRINTF('%%d', %1$s)",
          "PRINTF('%%x and %%5d', %1$s, %2$s)",
          "HEX(%1$s)",
          "BIN(%1$s)",
          "CHR(%3$s + 64)",
          "CAST(%1$s AS BOOLEAN)",
          "ARRAY[5, 6, 7, 8, 9][%3$s]",
          "MAP[1, 'a', 2, 'b'][%3$s]",
          "ARRAY_CONTAINS(ARRAY[1, 2, 3], %3$s)",
          "ARRAY_POSITION(ARRAY[3, 2, 1], %3$s)",
          "CAST(ARRAY_APPEND(ARRAY[1], %3$s) AS STRING)",
          "CAST(ARRAY_REMOVE(ARRAY[1, 2], %3$s) AS STRING)",
          "CAST(ARRAY_SLICE(ARRAY[1, 2, 3, 4], %3$s) AS STRING)",
          "SUBSTRING('abcdefgh' FROM %3$s FOR 2)",
          "LPAD('a', %3$s, '-')",
          "REPEAT('ab', %3$s)",
          "SPLIT_INDEX('a,b,c,d', ',', %3$s)",
          "ELT(%3$s, 'a', 'b', 'c')",
          "FROM_UNIXTIME(MOD(%1$s, 100000))",
          "CAST(TO_TIMESTAMP_LTZ(MOD(%1$s, 100000), 3) AS STRING)",
          "CAST(TIMESTAMPADD(MINUTE, %3$s, TIMESTAMP '2026-01-31 00:00:00') AS STRING)",
          "CAST(TIMESTAMPADD(MONTH, %3$s, DATE '2026-01-31') AS STRING)",
          "CAST(TIMESTAMP '2026-01-31 00:00:00' + %1$s %% 1000 * INTERVAL '1' SECOND AS STRING)",
          "CAST(TIMESTAMP '2026-01-31 00:00:00' + INTERVAL '1' HOUR * (%3$s) AS STRING)",
          "CAST(DATE '2026-01-31' + (%3$s) * INTERVAL '1' MONTH AS STRING)");

  private final Random random;
  private final Supplier<Value> leaves;

  GeneratedExpressions(Random random, Supplier<Value> leaves) {
    this.random = random;
    this.leaves = leaves;
  }

  /** An expression of any type. */
  String any() {
    return switch (random.nextInt(4)) {
      case 0 -> pick(OF_NUMBERS).formatted(number(2).sql(), number(1).sql());
      case 1 -> pick(OF_INTEGERS).formatted(integer(2).sql(), integer(1).sql(), small());
      default -> number(3).sql();
    };
  }

  Value number(int depth) {
    return first(() -> candidate(depth), Width.FRACTION);
  }

  Value integer(int depth) {
    return first(() -> candidate(depth), Width.BIGINT);
  }

  /** An aggregate over at most that many rows. */
  Value aggregate(int rows) {
    return first(
        () -> {
          Value of = number(random.nextInt(2));
          return switch (random.nextInt(8)) {
            case 0 -> new Value("COUNT(" + of.sql() + ")", Width.BIGINT, rows);
            case 1, 2 -> of.named(pick(List.of("MIN(", "MAX(")) + of.sql() + ")");
            default -> new Value("SUM(" + of.sql() + ")", of.type(), of.bound() * rows);
          };
        },
        Width.FRACTION);
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String small() {
    Value value = integer(1);
    return value.type() == Width.BIGINT
        ? "CAST(ABS(%s) %% 5 AS INT) + 1".formatted(value.sql())
        : "ABS(%s) %% 5 + 1".formatted(value.sql());
  }

  private static Value first(Supplier<Value> candidates, Width widest) {
    return Stream.generate(candidates)
        .filter(value -> value.type().compareTo(widest) <= 0 && value.bound() <= value.type().limit)
        .findFirst()
        .orElseThrow();
  }

  private Value candidate(int depth) {
    if (depth == 0) {
      return leaves.get();
    }
    Value a = number(random.nextInt(depth));
    Value b = random.nextInt(4) == 0 ? literal() : number(random.nextInt(depth));
    Width type = max(a.type(), b.type());
    double larger = Math.max(a.bound(), b.bound());
    return switch (random.nextInt(12)) {
      case 0, 1, 2 -> join(List.of("(%s + %s)", "(%s - %s)"), a, b, type, a.bound() + b.bound());
      case 3, 4, 5 -> join(List.of("(%s * %s)"), a, b, type, a.bound() * b.bound());
      // A divisor below one would make the quotient larger than its bound.
      case 6, 7 -> join(List.of("(%s / (ABS(%s) + 1))"), a, b, max(type, Width.INT), a.bound() + 1);
      case 8 -> {
        Value whole = integer(depth - 1);
        yield join(List.of("(%s %% 7)", "MOD(%s, 1000)"), whole, b, Width.INT, 1000);
      }
      case 9 ->
          join(
              List.of("(- %s)", "ABS(%s)", "FLOOR(%s)", "ROUND(%s, 3)", "NULLIF(%s, %s)"),
              a,
              b,
              a.type(),
              a.bound() + 1);
      default ->
          join(
              List.of(
                  "COALESCE(%s, %s)",
                  "IFNULL(%s, %s)",
                  "GREATEST(%s, %s)",
                  "LEAST(%s, %s)",
                  "IF(%1$s > 2, %1$s, %2$s)",
                  "CASE WHEN %1$s < 3 THEN %2$s ELSE %1$s END"),
              a,
              b,
              type,
              larger);
    };
  }

  private static Width max(Width a, Width b) {
    return a.compareTo(b) > 0 ? a : b;
  }

  private Value literal() {
    return pick(
        List.of(
            new Value("3", Width.INT, 3),
            new Value("60", Width.INT, 60),
            new Value("5000000000", Width.BIGINT, 5e9),
            new Value("1.5", Width.FRACTION, 2),
            new Value("0.0000000001", Width.FRACTION, 1)));
  }

  private Value join(List<String> forms, Value a, Value b, Width type, double bound) {
    return new Value(pick(forms).formatted(a.sql(), b.sql()), type, bound);
  }
}
