package dev.flinkmysql.common.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * What a query selects for a column, and how to read that exactly, in a session of any time zone.
 * Selected by its bare name, a FLOAT has six digits, a TIMESTAMP is ambiguous in the hour that
 * daylight saving repeats, and text is decoded by Java's tables, which are not always MySQL's.
 */
@Internal
public record ColumnReader(TableName table, boolean ofView, Column column) implements Serializable {
  private static final Set<String> UTF8 = Set.of("utf8mb4", "utf8mb3", "utf8", "ascii");

  /** Refuses a column that the table lacks. */
  public static ColumnReader of(Table table, String name) {
    Column column = table.column(name).orElse(null);
    if (column == null) {
      List<String> present = table.columns().stream().map(Column::name).toList();
      throw new Refusal(
          "%s has no column %s. Its columns are: %s."
              .formatted(table.name(), Sql.quote(name), String.join(", ", present)));
    }
    return new ColumnReader(table.name(), table.engine().equals("VIEW"), column);
  }

  /**
   * The expression for code that calls the ResultSet's own getters. A TIMESTAMP comes as a DATETIME
   * in UTC, and a BIT and a YEAR as numbers.
   *
   * @param alias the table's name in the query, or empty
   */
  public String selectForGetters(String alias) {
    String name = name(alias);
    return switch (column.dataType()) {
      case "float" -> "CAST(" + name + " AS DOUBLE)";
      // The driver cannot read a -0 that is padded with zeros.
      case "double" -> isZeroFilled() ? "CAST(" + name + " AS DOUBLE)" : name;
      case "bit", "year" -> "CAST(" + name + " AS UNSIGNED)";
      case "timestamp" -> {
        // A view's column goes by way of the session's wall clock, unless it is copied first.
        String seconds =
            ofView
                ? "(SELECT UNIX_TIMESTAMP(`(v)`) FROM (SELECT " + name + " AS `(v)`) AS `(t)`)"
                : "UNIX_TIMESTAMP(" + name + ")";
        yield "IF(UNIX_TIMESTAMP(%s) = 0, %<s, TIMESTAMP'1970-01-01 00:00:00' + INTERVAL %s SECOND)"
            .formatted(name, seconds);
      }
      default -> isRecoded() ? "CONVERT(" + name + " USING utf8mb4)" : name;
    };
  }

  /**
   * The expression for {@link #read}.
   *
   * @param alias the table's name in the query, or empty
   */
  public String select(String alias) {
    String value = selectForGetters(alias);
    if (isRecoded() && !"latin1".equals(column.charset())) {
      // A byte with no character is converted to '?', and half of a surrogate pair makes the whole
      // text NULL. FF, which is no UTF-8, tells read() of either.
      return "IF(CHAR_LENGTH(REPLACE(%s, '?', '')) <=> CHAR_LENGTH(REPLACE(%s, '?', '')), CAST(%1$s AS BINARY), X'FF')"
          .formatted(value, name(alias));
    }
    return switch (column.dataType()) {
      // As text, these are the same bytes whether or not the server prepares the statement.
      case "date", "time", "datetime", "timestamp", "year" -> "CAST(" + value + " AS CHAR)";
      case "float", "double" -> value;
      default -> isZeroFilled() ? "CAST(" + value + " AS CHAR)" : value;
    };
  }

  /** The converted value, which {@link Literals} writes back as it was. */
  public @Nullable Object read(ResultSet row, int position) throws SQLException {
    switch (column.dataType()) {
      case "tinyint", "smallint", "mediumint", "int", "bigint", "bit", "year" -> {
        if (column.dataType().equals("bit") || (column.unsigned() && column.precision() > 10)) {
          String digits = row.getString(position);
          return digits == null ? null : Numbers.whole(new BigInteger(digits));
        }
        long number = row.getLong(position);
        return row.wasNull() ? null : number;
      }
      case "float", "double" -> {
        double number = row.getDouble(position);
        return row.wasNull() ? null : number;
      }
      case "decimal" -> {
        byte[] digits = row.getBytes(position);
        return digits == null ? null : new BigDecimal(new String(digits, UTF_8));
      }
      case "timestamp" -> {
        String time = text(row.getBytes(position));
        return time == null || time.startsWith("0000") ? time : time + Times.UTC;
      }
      case "date", "time", "datetime", "json" -> {
        return text(row.getBytes(position));
      }
      default -> {
        return column.charset() == null ? row.getBytes(position) : text(row.getBytes(position));
      }
    }
  }

  String name(String alias) {
    return alias.isEmpty() ? column.sql() : alias + "." + column.sql();
  }

  /** Java would put U+FFFD in the place of bytes that are no text. */
  @Nullable String text(byte @Nullable [] bytes) {
    if (bytes == null) {
      return null;
    }
    String text = new String(bytes, UTF_8);
    if (text.indexOf('\uFFFD') >= 0 && !Arrays.equals(text.getBytes(UTF_8), bytes)) {
      throw new Fatal(
          "Column %s of %s is %s and holds bytes that are no text. Read it as BYTES, or change the row."
              .formatted(column.sql(), table, column.columnType()));
    }
    return text;
  }

  boolean isZeroFilled() {
    return column.columnType().endsWith(" zerofill");
  }

  private boolean isRecoded() {
    return column.charset() != null && !UTF8.contains(column.charset());
  }
}
