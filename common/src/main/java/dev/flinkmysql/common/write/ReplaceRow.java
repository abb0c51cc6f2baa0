package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A row replaces the values of the stored row, except that it adds to the counters.
 *
 * @param version if given, a row with a lower value in this column replaces nothing
 */
@Internal
public record ReplaceRow(List<String> counters, @Nullable String version)
    implements OnDuplicateKey {
  public static final ReplaceRow ALWAYS = new ReplaceRow(List.of(), null);

  @Override
  public List<String> assignments(TableName table, List<Column> columns) {
    // MySQL assigns from left to right, and the others must still see the stored version.
    return columns.stream()
        .sorted(Comparator.comparing(this::isVersion))
        .map(column -> assignment(table, column))
        .toList();
  }

  boolean isCounter(Column column) {
    return counters.stream().anyMatch(column.name()::equalsIgnoreCase);
  }

  boolean isVersion(Column column) {
    return column.name().equalsIgnoreCase(version);
  }

  private String assignment(TableName table, Column column) {
    String stored = table.sql() + "." + column.sql();
    String sent = BatchInsert.NEW + "." + column.sql();
    if (isCounter(column)) {
      return "%1$s = COALESCE(%1$s + %2$s, %1$s, %2$s)".formatted(stored, sent);
    }
    if (version == null) {
      return stored + " = " + sent;
    }
    return "%1$s = IF(%3$s.%5$s IS NULL OR %4$s.%5$s >= %3$s.%5$s, %2$s, %1$s)"
        .formatted(stored, sent, table.sql(), BatchInsert.NEW, Sql.quote(version));
  }
}
