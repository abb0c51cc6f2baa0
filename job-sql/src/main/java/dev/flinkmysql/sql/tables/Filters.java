package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.common.values.TableMapping;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalTypeFamily;

/**
 * The filters that mean the same in MySQL: comparisons of integer columns and exact numbers. Text
 * would follow MySQL's collation, and floats and times its conversions.
 */
final class Filters {
  private static final Map<FunctionDefinition, String> OPERATORS =
      Map.of(
          BuiltInFunctionDefinitions.EQUALS, "=",
          BuiltInFunctionDefinitions.NOT_EQUALS, "<>",
          BuiltInFunctionDefinitions.LESS_THAN, "<",
          BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL, "<=",
          BuiltInFunctionDefinitions.GREATER_THAN, ">",
          BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL, ">=",
          BuiltInFunctionDefinitions.AND, "AND",
          BuiltInFunctionDefinitions.OR, "OR");

  private Filters() {}

  /** The expression in MySQL's words, or empty if any part of it is unsafe. */
  static Optional<String> render(ResolvedExpression expression, TableMapping fields) {
    if (expression instanceof FieldReferenceExpression reference) {
      return fields.columns().stream()
          .filter(field -> field.column().name().equalsIgnoreCase(reference.getName()))
          .filter(ColumnMapping::isInteger)
          .map(field -> field.column().sql())
          .findFirst();
    }
    if (expression instanceof ValueLiteralExpression literal
        && literal.getOutputDataType().getLogicalType().is(LogicalTypeFamily.EXACT_NUMERIC)) {
      return literal
          .getValueAs(Number.class)
          .map(n -> new BigDecimal(n.toString()).toPlainString());
    }
    if (expression instanceof CallExpression call) {
      String operator = OPERATORS.get(call.getFunctionDefinition());
      List<String> operands =
          call.getResolvedChildren().stream().flatMap(e -> render(e, fields).stream()).toList();
      if (operator != null && operands.size() == call.getChildren().size()) {
        return Optional.of("(" + String.join(" " + operator + " ", operands) + ")");
      }
    }
    return Optional.empty();
  }
}
