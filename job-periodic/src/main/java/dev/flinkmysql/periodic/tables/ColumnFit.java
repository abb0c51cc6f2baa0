package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.Column;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;

/** Compares the type of a target's column with the type of its source's column. */
@Internal
public final class ColumnFit {
  private static final List<String> INTEGERS =
      List.of("tinyint", "smallint", "mediumint", "int", "bigint");

  private ColumnFit() {}

  /** Key columns must sort alike, or a range of keys would hold other rows on each side. */
  public static boolean sortsAlike(Column source, Column target) {
    return type(source).equals(type(target))
        && Objects.equals(source.collation(), target.collation());
  }

  /** Whether the target takes every value of the source, and gives back the same bytes. */
  public static boolean holds(Column target, Column source) {
    boolean sameBytes =
        Objects.equals(source.charset(), target.charset())
            || ("utf8mb3".equals(source.charset()) && "utf8mb4".equals(target.charset()));
    return sameBytes
        && (target.nullable() || !source.nullable())
        && (type(source).equals(type(target)) || isWider(target, source));
  }

  /** Whether the target takes every value of the source, though it may give back 1.50 for 1.5. */
  public static boolean holdsValues(Column target, Column source) {
    String types = source.dataType() + " " + target.dataType();
    boolean wider;
    if (types.matches("(\\w*int|decimal) decimal")) {
      wider =
          target.scale() >= source.scale()
              && target.precision() - target.scale() >= source.precision() - source.scale()
              && (source.unsigned() || !target.unsigned());
    } else if (types.matches("(\\w*time\\w*) \\1")) {
      wider = target.scale() >= source.scale();
    } else {
      // A TEXT's length counts bytes, and a character takes up to four.
      wider =
          "utf8mb4".equals(target.charset())
              && types.matches("((var)?char|\\w*text) (varchar|\\w*text)")
              && target.length() >= (types.endsWith("text") ? 4 : 1) * source.length();
    }
    return holds(target, source) || (wider && (target.nullable() || !source.nullable()));
  }

  private static boolean isWider(Column target, Column source) {
    String types = source.dataType() + " " + target.dataType();
    if ((source.columnType() + target.columnType()).contains("zerofill")
        || (target.unsigned() && !source.unsigned())) {
      return false;
    } else if (INTEGERS.contains(source.dataType())) {
      return INTEGERS.indexOf(target.dataType()) > INTEGERS.indexOf(source.dataType());
    } else if (types.equals("decimal decimal")) {
      return target.scale() == source.scale() && target.precision() >= source.precision();
    } else if (types.matches("(var)?char \\w*text")) {
      // A TEXT's length counts bytes, and a character takes up to four.
      return target.length() >= 4 * source.length();
    }
    return types.matches(
            "(var)?char varchar|\\w*text \\w*text|(\\w*binary|\\w*blob) (varbinary|\\w*blob)")
        && target.length() >= source.length();
  }

  /** The type without an integer's display width, which matters only with ZEROFILL. */
  private static String type(Column column) {
    return column.columnType().replaceFirst("^(\\w*int)\\(\\d+\\)( unsigned)?$", "$1$2");
  }
}
