package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.dialect.NumericExpression.MaxWidth;
import dev.flinkmysql.sql.dialect.NumericExpression.Span;
import dev.flinkmysql.sql.script.Token;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites one fragment. Flink first validates it with a {@link TypeProbe} around every expression.
 * The probe notes the expression's type, and answers with the type of its exact form. So whatever
 * reads the expression, through any alias or subquery, is validated as it will be after the
 * rewrite.
 */
final class Widening {
  private final Fragment fragment;
  private final TableEnvironment tables;
  private final boolean hasWiderDeclarations;
  private final List<NumericExpression> found;

  /** The expressions of the current attempt, with the widths that it allows them. */
  private List<NumericExpression> expressions = List.of();

  /** For each probe of the current attempt, the type that Flink gives its expression. */
  private final Map<Integer, LogicalType> types = new HashMap<>();

  /** Whether expressions that share a probe need different rewrites. */
  private boolean foundTwoTypes;

  /** A view or computed column that was widened may have to be narrowed where it is used. */
  Widening(Fragment fragment, TableEnvironment tables, boolean hasWiderDeclarations) {
    this.fragment = fragment;
    this.tables = tables;
    this.hasWiderDeclarations = hasWiderDeclarations;
    found = Expressions.find(fragment.tokens());
  }

  String rewrite() {
    if (!hasWiderDeclarations
        && found.stream().noneMatch(expression -> expression.kind().widens())) {
      return fragment.sql();
    }
    String exact = attempt(false, Set.of());
    if (exact != null) {
      return exact;
    }
    if (fragment.validate(fragment.sql(), tables).isEmpty()) {
      return fragment.sql();
    }
    exact = attempt(true, Set.of());
    return exact != null ? exact : asWideAsFlinkTakes();
  }

  /**
   * For a query in which some function takes no wider type. It starts from Flink's own types, and
   * widens one expression at a time.
   */
  private String asWideAsFlinkTakes() {
    Set<NumericExpression> narrow = new HashSet<>(found);
    String exact = attempt(true, narrow);
    if (exact != null) {
      for (NumericExpression expression : found) {
        narrow.remove(expression);
        String wider = attempt(true, narrow);
        if (wider == null) {
          narrow.add(expression);
        } else {
          exact = wider;
        }
      }
      return exact;
    }
    throw fragment.refusal(
        """
            This query does not fit the true types of its integer results: AVG gives a DECIMAL, and \
            a variance a DOUBLE. CAST them where an integer is needed, or accept results that wrap \
            and lose their fractions with SET '%s' = 'false';"""
            .formatted(Dialect.EXACT_INTEGERS.key()));
  }

  /**
   * Returns null if Flink rejects the types that the expressions would have.
   *
   * @param alike expressions of one wording share a probe, as Flink must recognise an expression of
   *     the GROUP BY in the SELECT. It is not the first choice, since the same text can have two
   *     types.
   * @param narrow the expressions that keep Flink's type
   */
  private @Nullable String attempt(boolean alike, Set<NumericExpression> narrow) {
    expressions =
        found.stream().map(s -> narrow.contains(s) ? s.within(MaxWidth.SAME) : s).toList();
    List<Integer> ids = new ArrayList<>();
    Map<Object, Integer> firstAlike = new HashMap<>();
    for (NumericExpression expression : expressions) {
      ids.add(
          firstAlike.computeIfAbsent(alike ? wording(expression) : expression, any -> ids.size()));
    }
    types.clear();
    foundTwoTypes = false;
    Optional<List<LogicalType>> columns =
        TypeProbe.validate(
            fragment, probed(whole(), expressions.size(), ids), tables, this::noteType);
    if (columns.isEmpty() || foundTwoTypes) {
      return null;
    }
    boolean widened = hasWiderDeclarations;
    for (int i = 0; i < expressions.size(); i++) {
      widened |= typeToMend(ids.get(i)) != null && expressions.get(i).kind().widens();
    }
    return widened
        ? InsertFit.fit(fragment, exact(whole(), expressions.size(), ids), columns.get(), tables)
        : fragment.sql();
  }

  private DataType noteType(CallContext call) {
    int id = call.getArgumentValue(0, Integer.class).orElseThrow();
    DataType given = call.getArgumentDataTypes().get(1);
    LogicalType type = given.getLogicalType();
    NumericExpression expression = expressions.get(id);
    LogicalType earlier = types.put(id, type);
    foundTwoTypes |=
        earlier != null
            && !sampleRewrite(expression, earlier).equals(sampleRewrite(expression, type));
    if (!expression.appliesTo(type)) {
      return given;
    }
    return type.isNullable()
        ? expression.exactType(type).nullable()
        : expression.exactType(type).notNull();
  }

  private static String sampleRewrite(NumericExpression expression, LogicalType type) {
    return expression.appliesTo(type) ? expression.exact(type, List.of("a", "b")) : "";
  }

  /** Null if the probe's expression is right as it stands. */
  private @Nullable LogicalType typeToMend(int id) {
    LogicalType type = types.get(id);
    return type != null && expressions.get(id).appliesTo(type) ? type : null;
  }

  private String probed(Span span, int before, List<Integer> ids) {
    return text(
        span,
        before,
        i ->
            "%s(%s, %s)"
                .formatted(TypeProbe.NAME, ids.get(i), probed(expressions.get(i).span(), i, ids)));
  }

  private String exact(Span span, int before, List<Integer> ids) {
    return text(
        span,
        before,
        i -> {
          NumericExpression expression = expressions.get(i);
          LogicalType type = typeToMend(ids.get(i));
          return type == null
              ? exact(expression.span(), i, ids)
              : expression.exact(
                  type, expression.operands().stream().map(o -> exact(o, i, ids)).toList());
        });
  }

  /** Replaces the outermost expressions in a span. Their indexes are all below {@code before}. */
  private String text(Span span, int before, IntFunction<String> replacement) {
    String sql = fragment.statement().sql();
    List<String> pieces = new ArrayList<>();
    int end = span.end();
    for (int i = before - 1; i >= 0 && expressions.get(i).span().start() >= span.start(); i--) {
      Span inner = expressions.get(i).span();
      if (inner.end() <= end) {
        pieces.add(sql.substring(inner.end(), end));
        // The space parts it from a keyword, as in SELECT(a)+b.
        pieces.add(" " + replacement.apply(i));
        end = inner.start();
      }
    }
    pieces.add(sql.substring(span.start(), end));
    Collections.reverse(pieces);
    return String.join("", pieces);
  }

  /** What is left of an expression without the names of tables, brackets and letter case. */
  private Object wording(NumericExpression expression) {
    List<Object> words = new ArrayList<>(List.of(expression.kind(), expression.maxWidth()));
    String sql =
        fragment.statement().sql().substring(expression.span().start(), expression.span().end());
    for (Token token : Token.split(sql)) {
      if (token.is(".")) {
        words.remove(words.size() - 1);
      } else if (token.kind() != Token.Kind.SPACE && !token.is("(", ")")) {
        words.add(token.value().toUpperCase(Locale.ROOT));
      }
    }
    return words;
  }

  private Span whole() {
    return new Span(fragment.start(), fragment.end());
  }
}
