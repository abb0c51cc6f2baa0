package dev.flinkmysql.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.GeneratedExpressions.Value;
import dev.flinkmysql.sql.GeneratedExpressions.Width;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Tags;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Generated expressions that plain Flink gets right must give the same text here. {@code -Dseed=N}
 * tries others, and {@code -Dexpressions=N} more.
 */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class PlainFlinkIT {
  private static final int PER_QUERY = 25;
  private static final int ROWS = 8;
  private static final String COLUMNS =
      """
      id INT, g INT, tiny TINYINT, small SMALLINT, i INT, j INT, big BIGINT, price DECIMAL(10, 2),
      rate DECIMAL(18, 8), fx DECIMAL(20, 10), single FLOAT, twice DOUBLE""";
  private static final List<Value> LEAVES =
      List.of(
          new Value("tiny", Width.TINYINT, 5),
          new Value("small", Width.SMALLINT, 60),
          new Value("i", Width.INT, 9),
          new Value("i", Width.INT, 9),
          new Value("j", Width.INT, 1000),
          new Value("big", Width.BIGINT, 100_000),
          new Value("big", Width.BIGINT, 100_000),
          new Value("price", Width.FRACTION, 100),
          new Value("rate", Width.FRACTION, 1),
          new Value("fx", Width.FRACTION, 1),
          new Value("single", Width.FRACTION, 10),
          new Value("twice", Width.FRACTION, 10));

  /**
   * Where the expressions stand.
   *
   * @param computed more columns for the table t
   * @param view the query of the view v
   * @param query gives the query for some expressions, whose values follow a first column
   */
  private record Place(
      String computed,
      String view,
      Function<List<String>, String> query,
      GeneratedExpressions expressions) {}

  private final long seed = Long.getLong("seed", 1);
  private final Random random = new Random(seed);
  private final List<String> notInPlainFlink = new ArrayList<>();
  private final List<String> refused = new ArrayList<>();
  private final List<String> different = new ArrayList<>();
  private int same;

  @Test
  void generatedExpressionsGiveTheAnswersOfPlainFlink(Flink flink, Database db) {
    fill(db.grant("SELECT"));
    int count = Integer.getInteger("expressions", 150);
    for (int i = 0; i * PER_QUERY < count; i++) {
      Place place = place(i);
      List<String> some = Stream.generate(place.expressions()::any).limit(PER_QUERY).toList();
      compare(new Scripts(flink, db), place, some);
    }

    System.out.printf(
        "Seed %s: %s the same, %s refused, %s different, %s that plain Flink cannot run%n",
        seed, same, refused.size(), different.size(), notInPlainFlink.size());
    Stream.of(notInPlainFlink, refused, different)
        .flatMap(List::stream)
        .forEach(System.out::println);
    assertThat(different).as("different, with seed %s", seed).isEmpty();
    assertThat(refused).as("refused, with seed %s", seed).isEmpty();
    assertThat(same).isGreaterThan(count * 9 / 10);
  }

  private Place place(int number) {
    GeneratedExpressions rows = over(LEAVES);
    GeneratedExpressions groups = new GeneratedExpressions(random, () -> rows.aggregate(ROWS));
    boolean totals = number % 2 == 0;
    // At least one column is an integer, so that the generator can always make one.
    List<Value> inner =
        Stream.concat(
                Stream.of(totals ? new Value("SUM(big)", Width.BIGINT, 1e6) : rows.integer(1)),
                Stream.generate(() -> totals ? groups.number(random.nextInt(2)) : rows.number(2)))
            .limit(8)
            .toList();
    GeneratedExpressions outer =
        over(IntStream.range(0, inner.size()).mapToObj(i -> inner.get(i).named("c" + i)).toList());
    String derived =
        (totals ? "SELECT g AS id, %s FROM t GROUP BY g" : "SELECT id, %s FROM t")
            .formatted(numbered(inner, "%s AS c%s"));
    return switch (number % 8) {
      case 0, 1 -> new Place("", derived, select("SELECT id, %s FROM v ORDER BY id"), outer);
      case 2 -> new Place("", "", select("SELECT g, %s FROM t GROUP BY g ORDER BY g"), groups);
      case 3 -> new Place("", "", select("SELECT id, %s FROM t ORDER BY id"), rows);
      case 4 ->
          new Place(
              "",
              "",
              list ->
                  "SELECT id, %s FROM (%s) ORDER BY id".formatted(String.join(", ", list), derived),
              outer);
      case 5 ->
          new Place(
              ", " + numbered(inner, "c%2$s AS %1$s"),
              "",
              select("SELECT id, %s FROM t ORDER BY id"),
              outer);
      case 6 ->
          new Place(
              "",
              derived,
              select("SELECT id, %s FROM v GROUP BY id ORDER BY id"),
              new GeneratedExpressions(random, () -> outer.aggregate(1)));
      default ->
          new Place(
              "",
              derived,
              select("SELECT MIN(id) AS m, %1$s FROM v GROUP BY %1$s ORDER BY m"),
              outer);
    };
  }

  private GeneratedExpressions over(List<Value> leaves) {
    return new GeneratedExpressions(random, () -> leaves.get(random.nextInt(leaves.size())));
  }

  private static Function<List<String>, String> select(String form) {
    return expressions -> form.formatted(String.join(", ", expressions));
  }

  private static String numbered(List<Value> values, String form) {
    return IntStream.range(0, values.size())
        .mapToObj(i -> form.formatted(values.get(i).sql(), i))
        .collect(joining(", "));
  }

  /** A query that fails is halved, until the expression that causes it stands alone. */
  private void compare(Scripts scripts, Place place, List<String> expressions) {
    String query = place.query().apply(expressions);
    String view = place.view().isEmpty() ? "" : "CREATE VIEW v AS " + place.view() + ";";
    String script =
        "CREATE TABLE t (%s%s) %s; %s %s"
            .formatted(COLUMNS, place.computed(), Scripts.jdbc("t"), view, query);
    List<Row> expected = List.of();
    List<Row> actual;
    try {
      expected =
          scripts.flink().job().noRestarts().call(() -> inPlainFlink(scripts.db(), place, query));
      actual = Scripts.rows(scripts.run(script));
    } catch (RuntimeException e) {
      int half = expressions.size() / 2;
      if (half > 0) {
        compare(scripts, place, expressions.subList(0, half));
        compare(scripts, place, expressions.subList(half, expressions.size()));
      } else {
        String cause = ExceptionUtils.findThrowable(e, t -> t.getCause() == null).orElse(e) + "";
        (expected.isEmpty() ? notInPlainFlink : e instanceof Refusal ? refused : different)
            .add("%s%n  %s%s%n  %.300s".formatted(query, view, place.computed(), cause));
      }
      return;
    }
    for (int i = 0; i < expressions.size(); i++) {
      if (column(actual, i + 1).equals(column(expected, i + 1))) {
        same++;
      } else {
        different.add(
            "%s%n  %s%s%n  plain %s%n  ours  %s"
                .formatted(
                    place.query().apply(expressions.subList(i, i + 1)),
                    place.view().isEmpty() ? "" : view,
                    place.computed(),
                    column(expected, i + 1),
                    column(actual, i + 1)));
      }
    }
  }

  private static List<String> column(List<Row> rows, int index) {
    return rows.stream().map(row -> Objects.toString(row.get(index))).toList();
  }

  private static List<Row> inPlainFlink(Database db, Place place, String query) {
    StreamTableEnvironment tables =
        StreamTableEnvironment.create(
            StreamExecutionEnvironment.getExecutionEnvironment(),
            EnvironmentSettings.inBatchMode());
    tables.getConfig().set("table.local-time-zone", "UTC");
    new Stock(db, tables).table("t", COLUMNS + place.computed());
    if (!place.view().isEmpty()) {
      tables.executeSql("CREATE VIEW v AS " + place.view());
    }
    List<Row> rows = new ArrayList<>();
    tables
        .executeSql(query)
        .collect()
        .forEachRemaining(
            row ->
                rows.add(
                    Row.row(
                        IntStream.range(0, row.getArity())
                            .mapToObj(row::getField)
                            .map(v -> v instanceof BigDecimal d ? d.toPlainString() : "" + v)
                            .toArray())));
    return rows;
  }

  /** The floating-point values are eighths, so that their sums are the same in any order. */
  private void fill(Database db) {
    String rows =
        IntStream.range(0, ROWS)
            .mapToObj(
                id ->
                    "(%s, %s, %s, %s, %s, %s, %s, %s / 100, %se-8, %se-10, %s / 8, %s / 8)"
                        .formatted(
                            id,
                            id / 2,
                            value(5),
                            value(60),
                            value(9),
                            value(1000),
                            value(100_000),
                            value(10_000),
                            random.nextInt(-9999, 9999),
                            random.nextInt(-9999, 9999),
                            value(80),
                            value(80)))
            .collect(joining(", "));
    db.execute(
        "CREATE TABLE t (%s, PRIMARY KEY (id)); INSERT INTO t VALUES %s".formatted(COLUMNS, rows));
  }

  private String value(int bound) {
    return random.nextInt(8) == 0 ? "NULL" : String.valueOf(random.nextInt(-bound, bound + 1));
  }
}
