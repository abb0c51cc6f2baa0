package dev.flinkmysql.join.connector;

import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.join.lookup.LookupTable;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** What the planner sees: a table that can be looked up by any of its columns, and not scanned. */
final class MySqlLookupSource implements LookupTableSource, SupportsProjectionPushDown {
  private final LookupTable table;
  private DataType rowType;

  MySqlLookupSource(LookupTable table, DataType rowType) {
    this.table = table;
    this.rowType = rowType;
  }

  @Override
  public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
    List<Field> fields =
        ((RowType) rowType.getLogicalType())
            .getFields().stream()
                .map(field -> new Field(field.getName(), field.getType()))
                .toList();
    List<Field> key = Arrays.stream(context.getKeys()).map(path -> fields.get(path[0])).toList();
    check(key, fields);
    return AsyncLookupFunctionProvider.of(new MySqlLookupFunction(table, key, fields));
  }

  /** Refuses while the statement is planned, where its author sees it. */
  private void check(List<Field> key, List<Field> fields) {
    Table found = table.mysql().check(connection -> Table.require(connection, table.name()));
    fields.forEach(field -> field.checkReadable(found));
    key.forEach(field -> field.checkComparable(found));
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] projectedFields, DataType producedDataType) {
    rowType = producedDataType;
  }

  @Override
  public DynamicTableSource copy() {
    return new MySqlLookupSource(table, rowType);
  }

  @Override
  public String asSummaryString() {
    return "mysql-lookup " + table.name();
  }
}
