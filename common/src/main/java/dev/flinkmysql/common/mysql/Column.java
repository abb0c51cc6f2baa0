package dev.flinkmysql.common.mysql;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A column, as information_schema describes it.
 *
 * @param dataType the bare type in lower case: {@code varchar}
 * @param columnType the whole type: {@code varchar(40)}, {@code int unsigned}
 * @param length the most characters or bytes that a string type holds, else 0
 * @param precision the digits of a number or the bits of a BIT, else 0
 * @param scale the digits after the point of a number or of a time's seconds, else 0
 * @param extra MySQL's remarks in lower case: {@code auto_increment}, {@code on update ...}
 */
@Internal
public record Column(
    String name,
    String dataType,
    String columnType,
    boolean nullable,
    @Nullable String charset,
    @Nullable String collation,
    long length,
    int precision,
    int scale,
    @Nullable String defaultValue,
    String extra)
    implements Serializable {

  public static List<String> names(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }

  /** The name as it stands in a statement. */
  public String sql() {
    return Sql.quote(name);
  }

  public boolean unsigned() {
    return precision > 0 && columnType.contains(" unsigned");
  }

  /** MySQL computes its value, and rejects one that is sent. */
  public boolean generated() {
    return extra.contains("stored generated") || extra.contains("virtual generated");
  }

  public boolean autoIncrement() {
    return extra.contains("auto_increment");
  }

  /** MySQL leaves it out of {@code SELECT *}, and of an INSERT that lists no columns. */
  public boolean invisible() {
    return extra.contains("invisible");
  }

  /** An INSERT that leaves it out fails. */
  public boolean required() {
    return !nullable && defaultValue == null && !generated() && !autoIncrement();
  }

  /** Whether it is a DATE, a DATETIME or a TIMESTAMP. */
  public boolean hasDate() {
    return dataType.startsWith("date") || dataType.equals("timestamp");
  }
}
