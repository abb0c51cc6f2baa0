package dev.flinkmysql.common.mysql;

import static java.util.stream.Collectors.joining;

import java.math.BigInteger;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The SQL that hashes rows inside the server. Different rows give different text to hash: a NULL
 * has a flag, a string has its length before it, and text is taken as bytes, without its collation.
 * A TIMESTAMP is hashed as its text, so the query must read it in UTC.
 */
@Internal
public final class RowHash {
  private RowHash() {}

  /** The hash of one row. */
  public static String of(List<Column> columns) {
    return columns.stream()
        .map(column -> (column.nullable() ? "ISNULL(" + column.sql() + ")," : "") + value(column))
        .collect(joining(",", "SHA2(CONCAT_WS(',',", "), 256)"));
  }

  /** One hash for rows with a key. Each row's hash includes its key, so no two cancel out. */
  public static String ofDistinctRows(List<Column> columns) {
    return "HEX(BIT_XOR(UNHEX(" + of(columns) + ")))";
  }

  /** Without a key, equal rows would cancel out. This adds up the first 64 bits of each hash. */
  public static String ofRowsThatMayRepeat(List<Column> columns) {
    return "IFNULL(SUM(CAST(CONV(LEFT(" + of(columns) + ", 16), 16, 10) AS UNSIGNED)), 0)";
  }

  /** What a row with this hash adds to {@link #ofRowsThatMayRepeat}. */
  public static BigInteger summand(String hash) {
    return new BigInteger(hash.substring(0, 16), 16);
  }

  private static String value(Column column) {
    String name = column.sql();
    return switch (column.dataType()) {
      case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "double" -> name;
      case "date", "time", "datetime", "timestamp" -> name;
      // A FLOAT prints only six digits.
      case "float" -> "CAST(" + name + " AS DOUBLE)";
      case "bit", "year" -> "CAST(" + name + " AS UNSIGNED)";
      case "char", "varchar", "binary", "varbinary", "enum", "set" ->
          "LENGTH(" + name + "),CAST(" + name + " AS BINARY)";
      // Long values are hashed alone, since CONCAT_WS gives NULL past max_allowed_packet.
      default -> "SHA2(" + name + ", 256)";
    };
  }
}
