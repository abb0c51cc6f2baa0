package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.dialect.NumericExpression.Span;
import dev.flinkmysql.sql.script.Statement;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.util.ExceptionUtils;

/**
 * Explains a lookup join whose key has two types. Flink casts the table's column, and then says
 * only that it finds no equality.
 */
@Internal
public final class LookupKeys {
  private LookupKeys() {}

  /** Throws a refusal that names the types, if they are why the statement could not be planned. */
  public static void explain(
      RuntimeException failure, Statement statement, TableEnvironment tables) {
    if (ExceptionUtils.findThrowableWithMessage(failure, "requires an equality condition")
        .isEmpty()) {
      return;
    }
    String sql = statement.sql();
    Set<String> mismatches = new LinkedHashSet<>();
    for (Fragment query : Fragment.of(statement)) {
      Map<Span, LogicalType> types = new Widening(query, tables, tables).plainTypes();
      for (Span left : types.keySet()) {
        for (Span right : types.keySet()) {
          if (sql.substring(0, left.start()).toUpperCase(Locale.ROOT).contains("SYSTEM_TIME")
              && sql.substring(left.end(), Math.max(left.end(), right.start())).matches("\\s*=\\s*")
              && !Objects.equals(types.get(left), types.get(right))) {
            mismatches.add(
                "%s is %s and %s is %s"
                    .formatted(left.in(sql), types.get(left), right.in(sql), types.get(right)));
          }
        }
      }
    }
    if (!mismatches.isEmpty()) {
      throw new Refusal(
          """
          A lookup needs one type on both sides, but %s.
          Declare the stream's column with the table's type, or the table's, in a CREATE TEMPORARY TABLE, with the stream's."""
              .formatted(String.join("; ", mismatches)));
    }
  }
}
