package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.mysql.cj.MysqlType;
import dev.flinkmysql.common.Fatal;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HexFormat;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * How a column's values travel: as the bytes that the server sends, which it takes back unchanged.
 * No value becomes a Java number, date or string, since each of those damages something.
 */
@Internal
public enum RawFormat {
  /** Integers, DECIMAL and DOUBLE print exactly. */
  NUMBER("%s", "?"),
  /** A FLOAT prints six digits, so it travels as the DOUBLE that it equals. */
  FLOAT("CAST(%s AS DOUBLE)", "?"),
  /** BIT, YEAR, ENUM and SET are stored, and sorted, as numbers. */
  ORDINAL("CAST(%s AS UNSIGNED)", "CAST(? AS UNSIGNED)"),
  TEMPORAL("%s", "?"),
  JSON("%s", "?"),
  /** Binary data, geometry, and text in the column's own character set. */
  BYTES("%s", "?");

  /** The SQL mode in which MySQL takes whatever a table can hold. */
  public static final String LAX_MODE = "'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";

  private final String select;
  private final String placeholder;

  RawFormat(String select, String placeholder) {
    this.select = select;
    this.placeholder = placeholder;
  }

  public static RawFormat of(Column column) {
    return switch (column.dataType()) {
      case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "double" -> NUMBER;
      case "float" -> FLOAT;
      case "bit", "year", "enum", "set" -> ORDINAL;
      case "date", "time", "datetime", "timestamp" -> TEMPORAL;
      case "json" -> JSON;
      default -> BYTES;
    };
  }

  /** The expression to read with {@code ResultSet.getBytes}. */
  public static String select(Column column) {
    return of(column).select.formatted(column.sql());
  }

  public String placeholder() {
    return placeholder;
  }

  /** For a server-prepared statement, where a BLOB parameter escapes character set conversion. */
  public void bind(PreparedStatement statement, int index, byte @Nullable [] value)
      throws SQLException {
    if (this == BYTES) {
      statement.setObject(index, value, MysqlType.BLOB);
    } else if (this == ORDINAL && value != null) {
      statement.setObject(index, new BigInteger(new String(value, ISO_8859_1)));
    } else {
      statement.setBytes(index, value);
    }
  }

  /** Lets the text of a TIMESTAMP, read in UTC, mean the same instant in any session. */
  public static byte @Nullable [] withOffset(Column column, byte @Nullable [] value) {
    boolean instant = value != null && column.dataType().equals("timestamp") && value[0] != '0';
    return instant ? (new String(value, ISO_8859_1) + "+00:00").getBytes(ISO_8859_1) : value;
  }

  /**
   * The value as the writers of {@code common} take it, with no conversion that could change it.
   */
  public static @Nullable Object value(Column column, byte @Nullable [] value) {
    byte[] bytes = withOffset(column, value);
    if (bytes == null) {
      return null;
    }
    return switch (of(column)) {
      case BYTES -> bytes;
      case TEMPORAL, JSON -> new String(bytes, UTF_8);
      case NUMBER, FLOAT, ORDINAL ->
          column.dataType().matches("float|double")
              ? (Object) Double.valueOf(new String(bytes, ISO_8859_1))
              : new BigDecimal(new String(bytes, ISO_8859_1));
    };
  }

  /** One value of a {@link Key}, as a constant that MySQL compares by the column's own rules. */
  public static String literal(Column column, String value) {
    RawFormat format = of(column);
    if (format == BYTES) {
      String hex = "x'" + HexFormat.of().formatHex(value.getBytes(ISO_8859_1)) + "'";
      return column.charset() == null ? hex : "_" + column.charset() + " " + hex;
    }
    if (!value.chars().allMatch(c -> "0123456789.:+-e ".indexOf(c) >= 0)) {
      throw new Fatal(
          "%s is no longer %s.\nCheck the tables, then start the job again. No data is lost."
              .formatted(column.sql(), column.columnType()));
    }
    if (column.dataType().equals("time")) {
      return "CAST('" + value + "' AS TIME(6))";
    }
    return format == TEMPORAL ? "'" + value + "'" : value;
  }
}
