package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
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
 * {@link NumericExpression} writes each anew. A statement without such a place over integers stays
 * as it is.
 */
@Internal
public final class Dialect {
  /** Wider sums have another state, so a savepoint that was taken with narrow ones needs false. */
  public static final ConfigOption<Boolean> EXACT_INTEGERS =
      ConfigOptions.key("sql.exact-integers").booleanType().defaultValue(true);

  /** Whether a view or a computed column hands wider types to the statements after it. */
  private boolean hasWiderDeclarations;

  /**
   * Starts no job and leaves the environment as it was. A statement with a mistake comes back
   * unchanged, so that Flink's error cites the user's own text.
   */
  public Statement rewrite(Statement statement, TableEnvironment tables) {
    DatePatterns.check(statement);
    if (!tables.getConfig().get(EXACT_INTEGERS)) {
      return statement;
    }
    Statement exact =
        Fragment.rewriteEach(
            statement, part -> new Widening(part, tables, hasWiderDeclarations).rewrite());
    hasWiderDeclarations |=
        !exact.equals(statement)
            && (statement.startsWith("CREATE") || statement.startsWith("ALTER"));
    return exact;
  }

  /** Whether a statement so far has made its types, or those of later ones, wider than Flink's. */
  public boolean hasWidened(Statement typed, Statement rewritten) {
    return hasWiderDeclarations || !rewritten.equals(typed);
  }
}
