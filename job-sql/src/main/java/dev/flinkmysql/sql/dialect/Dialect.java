package dev.flinkmysql.sql.dialect;

import static java.util.Objects.requireNonNull;

import dev.flinkmysql.sql.script.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Makes one script's integers exact. Flink gives {@code SUM(n)}, {@code AVG(n)} and {@code n * n}
 * the type of {@code n}, and lets the result wrap or lose its fraction.
 *
 * <p>Flink's planner has no public hook for its built-in operators, so the text is rewritten:
 * {@link Expressions} finds the places, {@link Widening} asks the validator for their types, and
 * {@link NumericExpression} writes each anew. A wide value returns to its ordinary type, with a
 * check, wherever its width would change the answer.
 */
@Internal
public final class Dialect {
  /** Wider sums have another state, so a savepoint that was taken with narrow ones needs false. */
  public static final ConfigOption<Boolean> EXACT_INTEGERS =
      ConfigOptions.key("sql.exact-integers").booleanType().defaultValue(true);

  /** Whether a view or a computed column hands wider types to the statements after it. */
  private boolean hasWiderDeclarations;

  /** The statement to run, and a form of it that has the ordinary types and is never run. */
  public record Rewritten(Statement exact, Statement ordinary) {}

  /**
   * Starts no job and leaves the environments as they were. A statement with a mistake comes back
   * unchanged, so that Flink's error cites the user's own text.
   *
   * @param ordinary gives an environment with the ordinary forms of all declarations so far
   */
  public Rewritten rewrite(
      Statement statement, TableEnvironment tables, Supplier<TableEnvironment> ordinary) {
    DatePatterns.check(statement);
    Map<Fragment, Widening> parts = new HashMap<>();
    Statement exact =
        Fragment.rewriteEach(
            statement,
            part -> {
              Widening widening =
                  new Widening(part, tables, hasWiderDeclarations ? ordinary.get() : tables);
              parts.put(part, widening);
              String sql = tables.getConfig().get(EXACT_INTEGERS) ? widening.exact() : null;
              String fitted =
                  InsertFit.fit(part, sql == null ? part.sql() : sql, sql != null, tables);
              return SortPositions.keep(part, fitted, tables);
            });
    hasWiderDeclarations |=
        !exact.equals(statement)
            && (statement.startsWith("CREATE") || statement.startsWith("ALTER"));
    return new Rewritten(
        exact, Fragment.rewriteEach(statement, part -> requireNonNull(parts.get(part)).ordinary()));
  }

  /** Whether a statement so far has made its types, or those of later ones, wider than Flink's. */
  public boolean hasWidened(Statement typed, Statement rewritten) {
    return hasWiderDeclarations || !rewritten.equals(typed);
  }
}
