package dev.flinkmysql.periodic.compare;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.periodic.access.RawFormat;
import java.math.BigInteger;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * The SQL that hashes a row inside the server. Different rows give different text to hash: a NULL
 * has a flag, a string has its length before it, and text is taken as bytes, without its collation.
 */
@Internal
public final class RowHash {
  private RowHash() {}

  public static String of(List<Column> columns) {
    return columns.stream()
        .map(column -> (column.nullable() ? "ISNULL(" + column.sql() + ")," : "") + value(column))
        .collect(joining(",", "SHA2(CONCAT_WS(',',", "), 256)"));
  }

  /** Every row's hash includes its key, so no two cancel out, and a swap of values shows. */
  static String ofAllRows(String rowHash) {
    return "HEX(BIT_XOR(UNHEX(" + rowHash + ")))";
  }

  /** Without a key, equal rows would cancel out. This adds up the first 64 bits of each hash. */
  static String ofRowsThatMayRepeat(String rowHash) {
    return "IFNULL(SUM(CAST(CONV(LEFT(" + rowHash + ", 16), 16, 10) AS UNSIGNED)), 0)";
  }

  /** What one row adds to {@link #ofRowsThatMayRepeat}. */
  public static BigInteger share(String hash) {
    return new BigInteger(hash.substring(0, 16), 16);
  }

  /** Long values are hashed alone, since CONCAT_WS gives NULL past max_allowed_packet. */
  private static String value(Column column) {
    String name = column.sql();
    return switch (column.dataType()) {
      case "char", "varchar", "binary", "varbinary", "enum", "set" ->
          "LENGTH(" + name + "),CAST(" + name + " AS BINARY)";
      default ->
          switch (RawFormat.of(column)) {
            case BYTES, JSON -> "SHA2(" + name + ", 256)";
            default -> RawFormat.select(column);
          };
    };
  }
}
