package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableWatch;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** Goes as soon as its callers use {@link TableWriter}. */
@Internal
public record ChangeWriter(Table table, List<Column> columns, List<String> key, ValueRule rule)
    implements Serializable {
  public ChangeWriter(Table table, List<Column> columns, List<String> key) {
    this(table, columns, key, ValueRule.CONVERTED);
  }

  public ChangeWriter withExactKeys() {
    return new ChangeWriter(table, columns, key, ValueRule.SQL);
  }

  public boolean needsOneWriter() {
    return !table.furtherKeys(key, Column.names(columns)).isEmpty();
  }

  public List<Column> currentColumns(Connection connection) throws SQLException {
    TableWatch watch = new TableWatch(table);
    return watch.written(watch.current(connection), Column.names(columns));
  }

  public void apply(Connection connection, List<Change> changes) throws SQLException {
    TableWriter.changing(table, rule, key, ReplaceRow.ALWAYS)
        .write(
            connection,
            new Batch(
                Column.names(columns),
                changes.stream().map(c -> new InputRow(c.delete(), c.values(), null)).toList()));
  }
}
