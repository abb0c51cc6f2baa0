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
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/** Rewrites one fragment: it has Flink validate it with a {@link TypeProbe} around every site. */
final class Widening {
  private final Fragment fragment;
  private final TableEnvironment tables;
  private final boolean hasWiderDeclarations;
  private final List<NumericExpression> found;

  /** The sites of the current attempt. */
  private List<NumericExpression> sites = List.of();

  /** After wider declarations, even a fragment without sites may have to narrow what it reads. */
  Widening(Fragment fragment, TableEnvironment tables, boolean hasWiderDeclarations) {
    this.fragment = fragment;
    this.tables = tables;
    this.hasWiderDeclarations = hasWiderDeclarations;
    found = Expressions.sites(fragment.tokens());
  }

  String rewrite() {
    if (!hasWiderDeclarations && found.stream().noneMatch(site -> site.kind().widens())) {
      return fragment.sql();
    }
    String exact = attempt(false, Set.of());
    if (exact != null) {
      return exact;
    }
    if (validate(fragment.sql()) == null) {
      return fragment.sql();
    }
    exact = attempt(true, Set.of());
    return exact != null ? exact : asWideAsFlinkTakes();
  }

  /** Some function takes no wider type. Starts from Flink's own types, and widens one at a time. */
  private String asWideAsFlinkTakes() {
    Set<NumericExpression> narrow = new HashSet<>(found);
    String exact = attempt(true, narrow);
    if (exact != null) {
      for (NumericExpression site : found) {
        narrow.remove(site);
        String wider = attempt(true, narrow);
        if (wider == null) {
          narrow.add(site);
        } else {
          exact = wider;
        }
      }
      return exact;
    }
    throw fragment
        .statement()
        .refusal(
            fragment.start(),
            """
            This query does not fit the true types of its integer results: AVG gives a DECIMAL, and \
            a variance a DOUBLE. CAST them where an integer is needed, or accept results that wrap \
            and lose their fractions with SET '%s' = 'false';"""
                .formatted(Dialect.EXACT_INTEGERS.key()));
  }

  /**
   * Returns null if Flink rejects the types that the sites would have.
   *
   * @param alike sites of one wording share a probe, as Flink must recognise an expression of the
   *     GROUP BY in the SELECT. It is not the first choice, since the same text can have two types.
   * @param narrow the sites that keep Flink's type
   */
  private @Nullable String attempt(boolean alike, Set<NumericExpression> narrow) {
    sites = found.stream().map(s -> narrow.contains(s) ? s.within(MaxWidth.SAME) : s).toList();
    List<Integer> ids = new ArrayList<>();
    Map<Object, Integer> firstAlike = new HashMap<>();
    for (NumericExpression site : sites) {
      ids.add(firstAlike.computeIfAbsent(alike ? wording(site) : site, any -> ids.size()));
    }
    TypeProbe probe = new TypeProbe(sites);
    List<LogicalType> columns;
    tables.createTemporarySystemFunction(TypeProbe.NAME, probe);
    try {
      columns = validate(probed(whole(), sites.size(), ids));
    } finally {
      tables.dropTemporarySystemFunction(TypeProbe.NAME);
    }
    if (columns == null || probe.foundTwoTypes()) {
      return null;
    }
    IntFunction<@Nullable LogicalType> types = i -> probe.typeToMend(ids.get(i));
    boolean widened = hasWiderDeclarations;
    for (int i = 0; i < sites.size(); i++) {
      widened |= types.apply(i) != null && sites.get(i).kind().widens();
    }
    return widened
        ? InsertFit.fit(fragment, exact(whole(), sites.size(), types), columns, tables)
        : fragment.sql();
  }

  private String probed(Span span, int before, List<Integer> ids) {
    return text(
        span,
        before,
        i ->
            "%s(%s, %s)"
                .formatted(TypeProbe.NAME, ids.get(i), probed(sites.get(i).span(), i, ids)));
  }

  private String exact(Span span, int before, IntFunction<@Nullable LogicalType> types) {
    return text(
        span,
        before,
        i -> {
          NumericExpression site = sites.get(i);
          LogicalType type = types.apply(i);
          return type == null
              ? exact(site.span(), i, types)
              : site.exact(type, site.operands().stream().map(o -> exact(o, i, types)).toList());
        });
  }

  /** The text of a span, with its outermost sites replaced. They all come before the given one. */
  private String text(Span span, int before, IntFunction<String> replacement) {
    String sql = fragment.statement().sql();
    List<String> pieces = new ArrayList<>();
    int end = span.end();
    for (int i = before - 1; i >= 0 && sites.get(i).span().start() >= span.start(); i--) {
      Span inner = sites.get(i).span();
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

  /** What is left of a site without the names of tables, brackets and letter case. */
  private Object wording(NumericExpression site) {
    List<Object> words = new ArrayList<>(List.of(site.kind(), site.maxWidth()));
    String sql = fragment.statement().sql().substring(site.span().start(), site.span().end());
    for (Token token : Token.split(sql)) {
      if (token.is(".")) {
        words.remove(words.size() - 1);
      } else if (token.kind() != Token.Kind.SPACE && !token.is("(") && !token.is(")")) {
        words.add(token.value().toUpperCase(Locale.ROOT));
      }
    }
    return words;
  }

  private @Nullable List<LogicalType> validate(String sql) {
    try {
      return fragment.validate(sql, tables);
    } catch (RuntimeException rejected) {
      ServerFailures.rethrow(rejected);
      return null;
    }
  }

  private Span whole() {
    return new Span(fragment.start(), fragment.end());
  }
}
