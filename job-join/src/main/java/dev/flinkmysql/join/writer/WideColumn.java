package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.join.message.MessageFields;
import java.io.Serializable;
import java.util.HexFormat;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** A column of the target, and where its value comes from. */
@Internal
public record WideColumn(
    String name, String type, ColumnKind kind, boolean isFromMessage, @Nullable String timeField)
    implements Serializable {

  public WideColumn {
    if (isFromMessage && (kind == ColumnKind.DATE_TIME) == (timeField == null)) {
      throw new IllegalArgumentException(
          name + ": use fromTimeField for a DATETIME or TIMESTAMP, and for no other type");
    }
  }

  /** A column that the dimension has too. It is NULL for a miss, so its type must allow that. */
  public static WideColumn fromDimension(String name, String type) {
    return new WideColumn(name, type, ColumnKind.of(type), false, null);
  }

  /** A column that the message alone decides, so that a replay gives it the same value. */
  public static WideColumn fromMessage(String name, String type) {
    return new WideColumn(name, type, ColumnKind.of(type), true, null);
  }

  /**
   * As {@link #fromMessage}, for a time. The field's name is needed because a TIMESTAMP stores a
   * time with an offset differently from one without.
   */
  public static WideColumn fromTimeField(String name, String type, String field) {
    return new WideColumn(name, type, ColumnKind.of(type), true, field);
  }

  /** Refuses a column of the dimension or the target whose values are of another kind. */
  public void requireKind(TableName table, Column found) {
    if (!kind.includes(found.dataType())) {
      throw new Refusal(
          "%s.%s is %s, and the job needs %s. Change the column, or choose another table."
              .formatted(table, found.name(), found.columnType(), kind.description));
    }
  }

  /** Refuses a column of the target that would reject correct rows. */
  void requireWritable(TableName table, Column found) {
    requireKind(table, found);
    if (!isFromMessage && !found.nullable()) {
      throw new Refusal(
          "%s.%s must take NULL, for keys that the dimension lacks. Run:%n  ALTER TABLE %s MODIFY %s %s NULL;"
              .formatted(table, name, table.sql(), found.sql(), found.columnType()));
    }
  }

  /** The column's line in the CREATE TABLE. */
  String definition() {
    return Sql.quote(name) + " " + type;
  }

  /** The value that a text of a {@link WideRow} stands for in this column. */
  @Nullable Object parse(Column column, @Nullable String text, Message origin) throws BadRecord {
    if (text == null) {
      return null;
    }
    try {
      if (kind == ColumnKind.BINARY) {
        return HexFormat.of().parseHex(text);
      }
      if (kind == ColumnKind.FLOATING && !isFromMessage) {
        return Double.valueOf(text);
      }
    } catch (IllegalArgumentException otherKind) {
      throw new BadRecord("%s: '%.60s' is not %s".formatted(name, text, kind.description));
    }
    // The text of an instant is in UTC. Without an offset, a TIMESTAMP would take it for local
    // time.
    boolean needsOffset =
        timeField != null
            && column.dataType().equals("timestamp")
            && MessageFields.isInstant(origin, timeField);
    return needsOffset ? text + "Z" : text;
  }
}
