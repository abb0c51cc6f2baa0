package dev.flinkmysql.sql.dialect;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.INTEGER_NUMERIC;

import dev.flinkmysql.sql.dialect.NumericExpression.Span;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites one fragment. Flink validates it twice, with a {@link TypeProbe} around each expression.
 * The first pass finds the ordinary types. In the second, each probe answers with the type of its
 * expression's exact form. So whatever reads the expression, through any alias or subquery, is
 * validated as it will be after the rewrite.
 */
final class Widening {
  private final Fragment fragment;
  private final TableEnvironment tables;
  private final TableEnvironment ordinaryTables;
  private final List<NumericExpression> expressions;

  /** For each expression the id of its probe, which is its index or that of one like it. */
  private final List<Integer> ids = new ArrayList<>();

  private final Set<Integer> unprobed = new HashSet<>();

  /** By id, the types that Flink has given the expressions in the first and the second pass. */
  private final Map<Integer, LogicalType> plain = new HashMap<>();

  private final Map<Integer, LogicalType> given = new HashMap<>();

  /** The two environments are one, unless a view or computed column was widened. */
  Widening(Fragment fragment, TableEnvironment tables, TableEnvironment ordinaryTables) {
    this.fragment = fragment;
    this.tables = tables;
    this.ordinaryTables = ordinaryTables;
    expressions = Expressions.find(fragment.tokens());
    IntStream.range(0, expressions.size()).forEach(ids::add);
  }

  /** Returns null if no wide value occurs in the fragment, or if it has a mistake. */
  @Nullable String exact() {
    boolean readsWide = !tables.equals(ordinaryTables);
    if (!readsWide && expressions.stream().noneMatch(e -> e.kind().widens())) {
      return null;
    }
    Optional<List<LogicalType>> ordinary =
        ordinaryPass().or(this::withSharedProbes).or(this::withFewerProbes);
    // Where a wide value does not pass, as in some UNIONs, every value returns to its type at once.
    for (boolean narrow : new boolean[] {false, true}) {
      if (ordinary.isPresent()
          && validate(tables, given, (id, t) -> type(id, t, narrow)).isPresent()) {
        if (!readsWide && given.keySet().stream().noneMatch(this::isWidened)) {
          return null;
        }
        String exact = text(i -> exact(i, narrow));
        if (fragment
            .validate(exact, tables)
            .filter(t -> keepDigits(t, ordinary.get()))
            .isPresent()) {
          return exact;
        }
      }
    }
    if (hasMistake()) {
      return null;
    }
    throw fragment.refusal(
        """
        This query does not fit the true types of its integer results: AVG gives a DECIMAL, a variance \
        a DOUBLE, and a view's SUM a wider number. CAST them to the type that is needed, or accept \
        results that wrap and lose their fractions with SET 'sql.exact-integers' = 'false';""");
  }

  /** A text that has the types of the first pass. */
  String ordinary() {
    return plain.isEmpty() ? fragment.sql() : text(this::ordinary);
  }

  /** The types of the first pass, in the order of the text. */
  Map<Span, LogicalType> plainTypes() {
    if (ordinaryPass().or(this::withSharedProbes).isEmpty()) {
      return Map.of();
    }
    Map<Span, LogicalType> types = new LinkedHashMap<>();
    IntStream.range(0, ids.size())
        .forEach(
            i -> types.compute(expressions.get(i).span(), (span, inner) -> plain.get(ids.get(i))));
    return types;
  }

  private Optional<List<LogicalType>> ordinaryPass() {
    return validate(ordinaryTables, plain, (id, type) -> expressions.get(id).ordinaryType(type));
  }

  private boolean hasMistake() {
    return Stream.of(ordinaryTables, tables)
        .allMatch(in -> fragment.validate(fragment.sql(), in).isEmpty());
  }

  /** Flink must recognise an expression of the GROUP BY in the SELECT, so the two share a probe. */
  private Optional<List<LogicalType>> withSharedProbes() {
    List<List<String>> all = expressions.stream().map(this::wording).toList();
    ids.replaceAll(i -> (int) all.stream().takeWhile(other -> !alike(other, all.get(i))).count());
    return ordinaryPass();
  }

  /** The parser may take a keyword for an argument. This finds the probes that Flink accepts. */
  private Optional<List<LogicalType>> withFewerProbes() {
    if (hasMistake()) {
      return Optional.empty();
    }
    List<Integer> optional =
        ids.stream().distinct().filter(id -> !expressions.get(id).kind().widens()).toList();
    unprobed.addAll(optional);
    for (int id : optional) {
      unprobed.remove(id);
      if (ordinaryPass().isEmpty()) {
        unprobed.add(id);
      }
    }
    return ordinaryPass();
  }

  /** Also returns nothing if expressions that share a probe have different types. */
  private Optional<List<LogicalType>> validate(
      TableEnvironment environment,
      Map<Integer, LogicalType> types,
      BiFunction<Integer, LogicalType, LogicalType> answer) {
    types.clear();
    Set<Integer> ambiguous = new HashSet<>();
    return TypeProbe.validate(
            fragment,
            text(this::probed),
            environment,
            (id, argument) -> {
              LogicalType type = argument.getLogicalType();
              if (!types.computeIfAbsent(id, any -> type.copy(true)).equals(type.copy(true))) {
                ambiguous.add(id);
              }
              return type.is(LogicalTypeFamily.NUMERIC)
                  ? DataTypes.of(answer.apply(id, type).copy(type.isNullable()))
                  : argument;
            })
        .filter(columns -> ambiguous.isEmpty());
  }

  private static boolean keepDigits(List<LogicalType> columns, List<LogicalType> ordinary) {
    return IntStream.range(0, columns.size())
        .filter(i -> ordinary.get(i).is(LogicalTypeFamily.EXACT_NUMERIC))
        .allMatch(i -> NumericExpression.hasScaleOf(columns.get(i), ordinary.get(i)));
  }

  private boolean isWidened(int id) {
    return expressions.get(id).kind().widens()
        && exactType(id, requireNonNull(given.get(id))) != null;
  }

  private LogicalType ordinaryType(int id, LogicalType type) {
    return expressions.get(id).ordinaryType(plain.getOrDefault(id, type));
  }

  private @Nullable LogicalType exactType(int id, LogicalType type) {
    return expressions.get(id).exactType(type, ordinaryType(id, type));
  }

  private LogicalType type(int id, LogicalType type, boolean narrow) {
    LogicalType exact = exactType(id, type);
    LogicalType ordinary = ordinaryType(id, type);
    boolean returns = narrow && expressions.get(id).kind().widens() && ordinary.is(INTEGER_NUMERIC);
    return exact == null ? type : returns ? ordinary : exact;
  }

  private String probed(int i) {
    String inner = text(expressions.get(i).span(), i, this::probed);
    return unprobed.contains(ids.get(i)) ? inner : TypeProbe.call(ids.get(i), inner);
  }

  private String ordinary(int i) {
    String inner = text(expressions.get(i).span(), i, this::ordinary);
    LogicalType type = plain.get(ids.get(i));
    return type == null || ordinaryType(ids.get(i), type).equals(type)
        ? inner
        : NumericExpression.cast(inner, ordinaryType(ids.get(i), type));
  }

  private String exact(int i, boolean narrow) {
    NumericExpression expression = expressions.get(i);
    LogicalType type = given.get(ids.get(i));
    LogicalType result = type == null ? null : exactType(ids.get(i), type);
    if (type == null || result == null) {
      return text(expression.span(), i, inner -> exact(inner, narrow));
    }
    List<String> parts =
        expression.parts().stream().map(p -> text(p, i, inner -> exact(inner, narrow))).toList();
    String exact = expression.exact(type, result, parts);
    LogicalType handedOn = type(ids.get(i), type, narrow);
    return handedOn.equals(result) ? exact : ExactFunctions.fit(exact, handedOn);
  }

  private String text(IntFunction<String> replacement) {
    return text(new Span(fragment.start(), fragment.end()), expressions.size(), replacement);
  }

  /** Replaces the outermost expressions in a span. Their indexes are all below {@code before}. */
  private String text(Span span, int before, IntFunction<String> replacement) {
    String sql = fragment.statement().sql();
    StringBuilder text = new StringBuilder();
    int end = span.end();
    for (int i = before - 1; i >= 0 && expressions.get(i).span().start() >= span.start(); i--) {
      Span inner = expressions.get(i).span();
      if (inner.end() <= end) {
        // The space parts it from a keyword, as in SELECT(a)+b.
        text.insert(0, " " + replacement.apply(i) + sql.substring(inner.end(), end));
        end = inner.start();
      }
    }
    return sql.substring(span.start(), end) + text;
  }

  /** An expression's words without brackets and case. Each part of a name starts with a dot. */
  private List<String> wording(NumericExpression e) {
    return List.of(
        fragment.tokens().stream()
            .filter(
                t -> t.start() >= e.span().start() && t.end() <= e.span().end() && !t.is("(", ")"))
            .map(t -> t.is(".") ? "." : " ." + t.value().toUpperCase(Locale.ROOT))
            .collect(Collectors.joining("", "." + e.kind() + e.name() + e.query(), ""))
            .replace(". .", ".")
            .split(" "));
  }

  private static boolean alike(List<String> a, List<String> b) {
    return a.size() == b.size()
        && IntStream.range(0, a.size())
            .allMatch(i -> a.get(i).endsWith(b.get(i)) || b.get(i).endsWith(a.get(i)));
  }
}
