package dev.flinkmysql.sql.operators;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Finds the operators that put a row into a group by the time at which it is processed. */
final class Clocks {
  private static final Pattern GROUP_BY = Pattern.compile("groupBy=\\[([^]]*)]");

  /** An expression of a Calc that reads the clock, up to the name of its column. */
  private static final Pattern COLUMN =
      Pattern.compile(
          "\\b(?:PROCTIME_MATERIALIZE|CURRENT_(?:DATE|TIME|TIMESTAMP|ROW_TIMESTAMP)|LOCALTIME(?:STAMP)?|NOW)\\b.*? AS ([^\\s(),]+?)(?:, |])");

  private Clocks() {}

  static boolean groups(Operator operator) {
    if (operator.dividesByTime()) {
      List<LogicalType> fields = operator.inputTypes().get(0).getChildren();
      return fields.stream().anyMatch(LogicalTypeChecks::isProctimeAttribute)
          && fields.stream().noneMatch(LogicalTypeChecks::isRowtimeAttribute);
    }
    Matcher keys = GROUP_BY.matcher(operator.description());
    return keys.find()
        && operator
            .upstream()
            .flatMap(input -> COLUMN.matcher(input.description()).results())
            .anyMatch(column -> List.of(keys.group(1).split(", ")).contains(column.group(1)));
  }
}
