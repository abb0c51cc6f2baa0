package dev.flinkmysql.common.mysql;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * An index. The primary key is the one named PRIMARY.
 *
 * @param type BTREE, HASH, FULLTEXT or SPATIAL
 * @param visible whether queries may use it. An invisible unique index is enforced all the same.
 */
@Internal
public record Index(String name, boolean unique, String type, boolean visible, List<Part> parts)
    implements Serializable {

  /**
   * One column of an index.
   *
   * @param column empty if the part is an expression
   * @param prefix how much of the value is indexed, or 0 for all of it
   */
  public record Part(String column, int prefix) implements Serializable {}

  public boolean primary() {
    return name.equals("PRIMARY");
  }

  public List<String> columns() {
    return parts.stream().map(Part::column).toList();
  }

  /** The columns as they stand in a key's definition: {@code (`id`, `name`(10))}. */
  public String partsSql() {
    return parts.stream()
        .map(
            part -> Sql.quote(part.column()) + (part.prefix() > 0 ? "(" + part.prefix() + ")" : ""))
        .collect(joining(", ", "(", ")"));
  }

  /** Whether it is an ordinary, usable index on whole values. */
  public boolean plain() {
    return visible
        && type.equals("BTREE")
        && parts.stream().allMatch(part -> !part.column().isEmpty() && part.prefix() == 0);
  }
}
