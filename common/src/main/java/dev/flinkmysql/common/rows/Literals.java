package dev.flinkmysql.common.rows;

import java.math.BigDecimal;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Values as SQL. A quote and a backslash are the only characters that mean anything inside a
 * string, given the character set and SQL mode that {@link dev.flinkmysql.common.mysql.MySql} fixes
 * for every session.
 */
public final class Literals {
  private Literals() {}

  /** Takes null, a String, BigDecimal, Long, Integer, Double or byte[]. */
  public static StringBuilder append(StringBuilder sql, @Nullable Object value) {
    if (value == null) {
      return sql.append("NULL");
    }
    if (value instanceof String text) {
      return sql.append('\'').append(text.replace("\\", "\\\\").replace("'", "''")).append('\'');
    }
    if (value instanceof BigDecimal number) {
      return sql.append(number.toPlainString());
    }
    if (value instanceof Long || value instanceof Integer || value instanceof Double) {
      return sql.append(value);
    }
    return sql.append("X'").append(HexFormat.of().formatHex((byte[]) value)).append('\'');
  }
}
