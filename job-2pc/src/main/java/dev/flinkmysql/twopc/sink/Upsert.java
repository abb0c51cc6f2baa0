package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.ReplaceRow;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * What a row does to the stored row that has its key: it replaces every column written, except that
 * it adds to the counters.
 *
 * @param versionColumn if given, a row with a lower value there than the stored one replaces
 *     nothing. Without it rows count in the order in which one subtask gets them, also across a
 *     rescale, because restored transactions are committed before any new one.
 */
public record Upsert(List<String> counters, @Nullable String versionColumn) {
  public static final Upsert LAST_WRITE_WINS = new Upsert(List.of(), null);

  /** Refuses a table on which the upsert would be ambiguous. */
  @Internal
  public ReplaceRow on(Target target) {
    requireOneKey(target);
    return new ReplaceRow(
        counters.stream().map(name -> counter(target, name).name()).toList(),
        versionColumn == null ? null : target.column(versionColumn).name());
  }

  private static Column counter(Target target, String name) {
    Column column = target.column(name);
    boolean inKey =
        target.table().uniqueKeys().stream().anyMatch(key -> key.columns().contains(column.name()));
    if (column.precision() == 0 || inKey) {
      throw new Refusal("The counter %s must be a number outside the key.".formatted(name));
    }
    return column;
  }

  /** With two keys, a row could match two stored rows, and MySQL would overwrite either one. */
  private static void requireOneKey(Target target) {
    List<Index> keys = target.keysThatCanCollide();
    TableName table = target.table().name();
    if (keys.isEmpty()) {
      throw new Refusal(
          "An upsert needs a unique key among the columns written to %s. Run:%n  ALTER TABLE %s ADD UNIQUE (COLUMN);"
              .formatted(table, table.sql()));
    }
    if (keys.size() > 1) {
      throw new Refusal(
          "An upsert needs one unique key, and %s has %s.%nLeave an AUTO_INCREMENT column out of the columns to write, or make the other keys plain indexes."
              .formatted(table, keys.stream().map(Index::name).toList()));
    }
  }
}
