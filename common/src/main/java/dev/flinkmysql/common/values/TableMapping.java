package dev.flinkmysql.common.values;

import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** The fields of a row of Flink SQL, each with its column in a MySQL table. */
@Internal
public record TableMapping(TableName table, List<ColumnMapping> columns) implements Serializable {
  private static final ConfigOption<String> LOCAL_TIME_ZONE =
      ConfigOptions.key("table.local-time-zone").stringType().defaultValue("default");

  /** Refuses a field that the table lacks, or whose type MySQL has nothing like. */
  public static TableMapping of(Table table, RowType row, ZoneId zone) {
    return new TableMapping(
        table.name(),
        row.getFields().stream()
            .map(f -> new ColumnMapping(ColumnReader.of(table, f.getName()), f.getType(), zone))
            .toList());
  }

  /** The zone that Flink SQL itself uses under a factory's {@code context.getConfiguration()}. */
  public static ZoneId zone(ReadableConfig configuration) {
    String zone = configuration.get(LOCAL_TIME_ZONE);
    return zone.equals(LOCAL_TIME_ZONE.defaultValue()) ? ZoneId.systemDefault() : ZoneId.of(zone);
  }

  /** The same fields in a table that was altered. Refuses one that it has lost. */
  public TableMapping in(Table altered) {
    return new TableMapping(
        table,
        columns.stream()
            .map(
                c ->
                    new ColumnMapping(
                        ColumnReader.of(altered, c.column().name()), c.type(), c.zone()))
            .toList());
  }

  /** The fields that a projection keeps. */
  public TableMapping project(int[][] paths) {
    return new TableMapping(table, Arrays.stream(paths).map(p -> columns.get(p[0])).toList());
  }

  /** The query for {@link #read}, with conditions that must all hold. */
  public String query(List<String> conditions) {
    // COUNT(*) reads no column at all.
    String selected =
        columns.isEmpty()
            ? "1"
            : columns.stream().map(column -> column.select("")).collect(Collectors.joining(", "));
    return "SELECT %s FROM %s%s"
        .formatted(
            selected,
            table.sql(),
            conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions));
  }

  /** The current row of a result. */
  public RowData read(ResultSet result) throws SQLException {
    GenericRowData row = new GenericRowData(columns.size());
    for (int i = 0; i < columns.size(); i++) {
      row.setField(i, columns.get(i).read(result, i + 1));
    }
    return row;
  }
}
