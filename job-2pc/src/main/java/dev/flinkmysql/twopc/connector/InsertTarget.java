package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.TableMapping;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * The table of an INSERT, and how Flink's rows become its values.
 *
 * @param written the positions, among the fields, of those that are sent
 * @param key the positions of the declared primary key. Empty if rows are only appended.
 */
@Internal
public record InsertTarget(
    MySql mysql, Table table, TableMapping fields, List<Integer> written, List<Integer> key)
    implements Serializable {

  /** Refuses a field that the table lacks, and a declared key that it lacks. */
  public static InsertTarget of(MySql mysql, Table table, Context context) {
    TableMapping fields =
        TableMapping.of(
            table,
            (RowType) context.getPhysicalRowDataType().getLogicalType(),
            TableMapping.zone(context.getConfiguration()));
    List<Integer> key = Arrays.stream(context.getPrimaryKeyIndexes()).boxed().toList();
    InsertTarget target =
        new InsertTarget(mysql, table, fields, List.of(), key)
            .writing(IntStream.range(0, fields.columns().size()));
    if (key.stream().anyMatch(i -> target.column(i).generated())) {
      throw new Refusal(
          "MySQL generates a column of the PRIMARY KEY %s of %s, so no row can be found by it. Declare another key, or none."
              .formatted(target.keyNames(), table.name()));
    }
    if (!key.isEmpty() && table.keyOn(target.keyNames()).isEmpty()) {
      throw new Refusal(
          """
          The PRIMARY KEY (%1$s) is declared, but %2$s has no such key in MySQL, so every update \
          and rerun would add a row. Declare the table's own key, or run:
            ALTER TABLE %3$s ADD UNIQUE KEY (%1$s);"""
              .formatted(Sql.quote(target.keyNames()), table.name(), table.name().sql()));
    }
    return target;
  }

  /** Sends only these fields, and none that MySQL generates. */
  InsertTarget writing(IntStream positions) {
    List<Integer> sent = positions.filter(i -> !column(i).generated()).boxed().toList();
    return new InsertTarget(mysql, table, fields, sent, key);
  }

  public List<Column> columns() {
    return written.stream().map(this::column).toList();
  }

  public List<String> keyNames() {
    return key.stream().map(i -> column(i).name()).toList();
  }

  /** Whether MySQL may take two keys for one that Flink tells apart, such as a and A. */
  public boolean hasTextKey() {
    return key.stream().anyMatch(i -> column(i).collation() != null);
  }

  public static boolean isDelete(RowData row) {
    return row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE;
  }

  /**
   * A value for each of {@link #columns}, not yet converted. A delete gets only those of its key.
   */
  public @Nullable Object[] values(RowData row) throws BadRecord {
    boolean delete = isDelete(row);
    @Nullable Object[] values = new Object[written.size()];
    for (int i = 0; i < values.length; i++) {
      int position = written.get(i);
      if (!delete || key.contains(position)) {
        values[i] = fields.columns().get(position).fromFlink(row, position);
      }
    }
    return values;
  }

  private Column column(int position) {
    return fields.columns().get(position).column();
  }
}
