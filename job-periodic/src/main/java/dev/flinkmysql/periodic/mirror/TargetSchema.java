package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.periodic.keys.TableKey;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** What a target must look like to hold its source's rows unchanged. */
final class TargetSchema {
  private static final List<String> INTEGERS =
      List.of("tinyint", "smallint", "mediumint", "int", "bigint");

  private TargetSchema() {}

  /**
   * What follows the name in CREATE TABLE. Other unique keys become plain indexes, because two rows
   * that swap a value collide on the way. Constraints and partitions are left out.
   */
  static String like(Connection connection, Table source, TableKey key) throws SQLException {
    String create =
        Sql.query(connection, "SHOW CREATE TABLE " + source.name().sql(), row -> row.getString(2))
            .get(0);
    String[] lines = create.split("\n");
    List<String> parts = new ArrayList<>();
    int line = 1;
    for (; !lines[line].startsWith(")"); line++) {
      String part = lines[line].strip().replaceFirst(",$", "");
      if (!part.startsWith("CONSTRAINT ")) {
        parts.add(
            part.replace("UNIQUE KEY " + Sql.quote(key.index().name()) + " (", "PRIMARY KEY (")
                .replaceFirst("^UNIQUE KEY", "KEY")
                // A stored value may depend on its writer's time zone, so it is copied.
                .replaceFirst(" GENERATED ALWAYS AS \\(.*\\) STORED", ""));
      }
    }
    String charset = lines[line].replaceFirst(".*?( DEFAULT CHARSET=\\w+( COLLATE=\\w+)?).*", "$1");
    return "(\n" + String.join(",\n", parts) + "\n) ENGINE = InnoDB" + charset;
  }

  /** Refuses a target that would reject, change or misplace a row, with the ALTER that fixes it. */
  static void check(Table source, TableKey key, Table target) {
    List<String> problems = new ArrayList<>();
    List<String> fixes = new ArrayList<>();
    for (Column column : source.columns()) {
      Optional<Column> other = target.column(column.name());
      boolean inKey = key.columns().contains(column);
      if (other.isEmpty()) {
        problems.add("it lacks the column " + column.sql());
        fixes.add("ADD " + definition(column));
      } else if (!(inKey ? sortsAlike(column, other.get()) : holds(other.get(), column))) {
        problems.add(
            "its %s %s %s"
                .formatted(
                    inKey ? "key column" : "column",
                    definition(other.get()),
                    inKey ? "differs in type or collation" : "could change or reject values"));
        fixes.add("MODIFY " + definition(column));
      }
    }
    for (Column column : target.columns()) {
      if (column.required() && source.column(column.name()).isEmpty()) {
        problems.add("its own column " + column.sql() + " has no default");
        fixes.add("DROP " + column.sql());
      }
    }
    boolean hasKey = false;
    for (Index unique : target.uniqueKeys()) {
      if (parts(unique).equalsIgnoreCase(parts(key.index()))) {
        hasKey = true;
      } else if (unique.primary()) {
        problems.add("its primary key is " + parts(unique));
        fixes.add("DROP PRIMARY KEY");
      } else {
        String name = Sql.quote(unique.name());
        problems.add("its unique key " + name + " would send a write to the wrong row");
        fixes.add("DROP KEY " + name + (unique.plain() ? ", ADD KEY " + name + parts(unique) : ""));
      }
    }
    if (!hasKey) {
      problems.add("it lacks the key " + parts(key.index()));
      fixes.add("ADD PRIMARY KEY " + parts(key.index()));
    }
    if (!problems.isEmpty()) {
      throw new Refusal(
          "%s cannot mirror %s: %s.%nChoose a new table as the target, or run:%n  ALTER TABLE %s %s;"
              .formatted(
                  target.name(),
                  source.name(),
                  String.join("; ", problems),
                  target.name().sql(),
                  String.join(", ", fixes)));
    }
  }

  static String definition(Column column) {
    return column.sql()
        + " "
        + column.columnType()
        + (column.collation() == null ? "" : " COLLATE " + column.collation())
        + (column.nullable() ? " NULL" : " NOT NULL");
  }

  private static String parts(Index index) {
    return index.parts().stream()
        .map(
            part -> Sql.quote(part.column()) + (part.prefix() > 0 ? "(" + part.prefix() + ")" : ""))
        .collect(joining(", ", "(", ")"));
  }

  private static boolean sortsAlike(Column source, Column target) {
    return type(source).equals(type(target))
        && Objects.equals(source.collation(), target.collation());
  }

  /** Whether the target takes every value of the source, and gives back the same bytes. */
  private static boolean holds(Column target, Column source) {
    boolean sameBytes =
        Objects.equals(source.charset(), target.charset())
            || ("utf8mb3".equals(source.charset()) && "utf8mb4".equals(target.charset()));
    return sameBytes
        && (target.nullable() || !source.nullable())
        && (type(source).equals(type(target)) || isWider(target, source));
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
      return target.length() >= 4 * source.length(); // Bytes against characters.
    }
    return types.matches(
            "(var)?char varchar|\\w*text \\w*text|(\\w*binary|\\w*blob) (varbinary|\\w*blob)")
        && target.length() >= source.length();
  }

  /** Without an integer's display width, which means nothing unless zeros fill it. */
  private static String type(Column column) {
    return column.columnType().replaceFirst("^(\\w*int)\\(\\d+\\)( unsigned)?$", "$1$2");
  }
}
