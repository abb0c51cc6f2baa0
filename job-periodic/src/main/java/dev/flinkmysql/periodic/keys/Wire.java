package dev.flinkmysql.periodic.keys;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.mysql.cj.MysqlType;
import dev.flinkmysql.common.mysql.Column;
import java.math.BigInteger;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * How a column's values travel: as the bytes that the server sends, which it takes back unchanged.
 * No value becomes a Java number, date or string, since each of those damages something.
 */
public enum Wire {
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

  private final String select;
  private final String placeholder;

  Wire(String select, String placeholder) {
    this.select = select;
    this.placeholder = placeholder;
  }

  public static Wire of(Column column) {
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

  /** One value of a {@link Key}, as a constant that MySQL compares by the column's own rules. */
  static String literal(Column column, String value) {
    Wire wire = of(column);
    if (wire == BYTES) {
      String hex = "x'" + HexFormat.of().formatHex(value.getBytes(ISO_8859_1)) + "'";
      return column.charset() == null ? hex : "_" + column.charset() + " " + hex;
    }
    if (!value.chars().allMatch(c -> "0123456789.:+-e ".indexOf(c) >= 0)) {
      throw new IllegalStateException(column.sql() + " is no longer " + column.columnType());
    }
    if (column.dataType().equals("time")) {
      return "CAST('" + value + "' AS TIME(6))";
    }
    return wire == TEMPORAL ? "'" + value + "'" : value;
  }
}
