package dev.flinkmysql.sql.dialect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.sql.script.Statement;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class ExpressionsTest {
  @Test
  void findsArithmeticAndAggregatesFromTheInsideOut() {
    assertThat(found("SELECT a + b * c, SUM(x - 1) FILTER (WHERE y) OVER w, COUNT(*), t.* FROM t"))
        .containsExactly("b * c", "a + b * c", "x - 1", "SUM(x - 1) FILTER (WHERE y) OVER w");
  }

  @Test
  void passesOverTextConstantsTimesAndHints() {
    assertThat(
            found(
                "SELECT /*+ A(b - c) */ 'a + b', `a * b`, 1 + 2, -1, 2 * 1.5, t - INTERVAL '1' DAY FROM t"))
        .isEmpty();
  }

  @Test
  void findsTheValuesThatMayHaveToReturnToTheirTypes() {
    assertThat(
            found(
                "SELECT f(a, 1), x[b], ABS(c), ROUND(d, e) FROM t AS v (g) WHERE h <> i AND j >= k"))
        .containsExactly("a", "b", "e", "h", "i");
  }

  /** The rewrite cuts the text at the found, also in a statement that Flink is about to reject. */
  @Property(seed = "13", tries = 2000)
  void sitesOfAnyTextNestOrFollowEachOther(@ForAll("statements") String sql) {
    List<NumericExpression> found = Expressions.find(new Statement("", 1, sql).tokens());
    for (int later = 0; later < found.size(); later++) {
      NumericExpression.Span outer = found.get(later).span();
      assertThat(outer.end()).isBetween(outer.start(), sql.length());
      for (NumericExpression earlier : found.subList(0, later)) {
        NumericExpression.Span inner = earlier.span();
        assertThat(
                inner.end() <= outer.start()
                    || (inner.start() >= outer.start() && inner.end() <= outer.end()))
            .as("%s and %s", inner, outer)
            .isTrue();
      }
    }
  }

  @Provide
  Arbitrary<String> statements() {
    return Arbitraries.of(
            "SELECT a b 1 2.5 'x' + - * / ( ( ) ) [ ] . , SUM AVG LEFT CASE END INTERVAL OVER FILTER THEN = IF"
                .split(" "))
        .list()
        .ofMaxSize(25)
        .map(words -> String.join(" ", words));
  }

  private static List<String> found(String sql) {
    return Expressions.find(new Statement("", 1, sql).tokens()).stream()
        .map(site -> sql.substring(site.span().start(), site.span().end()))
        .toList();
  }
}
