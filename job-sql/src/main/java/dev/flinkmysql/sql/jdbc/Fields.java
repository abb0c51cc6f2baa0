package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.mysql.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.extractor.ResultExtractor;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/** The columns that a statement reads from a table. */
record Fields(TableName table, List<Field> list) implements ResultExtractor<RowData> {

  Fields project(int[][] paths) {
    return new Fields(table, Arrays.stream(paths).map(path -> list.get(path[0])).toList());
  }

  /** COUNT(*) reads no column at all. */
  String query(List<String> conditions) {
    return "SELECT %s FROM %s%s"
        .formatted(
            list.isEmpty()
                ? "1"
                : list.stream().map(Field::select).collect(Collectors.joining(", ")),
            table.sql(),
            conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions));
  }

  @Override
  public RowData extract(ResultSet result) throws SQLException {
    GenericRowData row = new GenericRowData(list.size());
    for (int i = 0; i < list.size(); i++) {
      row.setField(i, list.get(i).read(result, i + 1));
    }
    return row;
  }
}
