package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The user's choice of tables, columns and rows. It is applied anew in every round. */
@Internal
public final class Selection implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String database;
  private final List<NamePattern> tables;
  private final List<NamePattern> excluded;
  private final Map<String, String> conditions;
  private final @Nullable String cursorColumn;

  /**
   * The tables that are selected now.
   *
   * @param missing those that source.table names, and that do not exist
   * @param visible all tables and views that were looked at
   */
  public record Matches(List<Table> tables, List<TableName> missing, List<Table> visible) {
    public List<TableName> names() {
      return Stream.concat(tables.stream().map(Table::name), missing.stream()).toList();
    }
  }

  /** Takes the texts of source.table, source.exclude, source.where.* and cursor.column. */
  public Selection(
      String database,
      String tables,
      String excluded,
      Map<String, String> conditions,
      @Nullable String cursorColumn) {
    this.database = database;
    this.tables = NamePattern.list("source.table", tables, 2, "TABLE or DATABASE.TABLE");
    this.excluded = NamePattern.list("source.exclude", excluded, 3, "TABLE or TABLE.COLUMN");
    this.conditions = new TreeMap<>(conditions);
    this.cursorColumn = cursorColumn;
  }

  /** Takes three queries for each database. A * matches only tables, so a view must be named. */
  public Matches match(Connection connection, Servers.Pinned server, List<String> bookkeeping)
      throws SQLException {
    Map<TableName, Table> visible = server.byName();
    List<TableName> named = tables.stream().map(this::nameOf).toList();
    if (excluded.isEmpty() && tables.stream().noneMatch(pattern -> pattern.last().wild())) {
      visible.putAll(Definitions.read(connection, server, named));
    } else {
      for (String each : named.stream().map(TableName::database).distinct().toList()) {
        Table.findAll(connection, each).forEach(table -> visible.put(table.name(), table));
      }
    }
    Map<TableName, Table> selected = server.byName();
    Set<TableName> missing = new LinkedHashSet<>();
    for (NamePattern pattern : tables) {
      TableName name = nameOf(pattern);
      Table table = visible.get(name);
      if (pattern.last().wild()) {
        visible.values().stream()
            .filter(t -> t.name().database().equals(name.database()) && !Definitions.isView(t))
            .filter(t -> !bookkeeping.contains(t.name().name()) && !shadowsExcludedRows(t.name()))
            .filter(t -> pattern.last().matches(t.name().name(), server.ignoresCase()))
            .forEach(t -> selected.putIfAbsent(t.name(), t));
      } else if (table == null) {
        missing.add(name);
      } else {
        selected.put(name, table.named(name));
      }
    }
    return new Matches(
        selected.values().stream().filter(table -> !excludes(table.name())).toList(),
        missing.stream().filter(name -> !excludes(name)).toList(),
        List.copyOf(visible.values()));
  }

  /**
   * Describes the table names in source.exclude and source.where that match nothing. Such a name is
   * a typing error, or its table was renamed. In both cases, a secret could be copied.
   */
  public List<String> unmatchedTables(Matches matches) {
    List<String> problems = new ArrayList<>();
    for (NamePattern pattern : excluded) {
      NamePattern table = pattern.parts().size() == 1 ? pattern : pattern.owner();
      if (!table.last().wild()
          && matches.visible().stream()
              .noneMatch(t -> pattern.matchesTable(t.name()) || table.matchesTable(t.name()))) {
        problems.add(
            "source.exclude has %s, which matches no table that the account may see. Correct it, or take it out."
                .formatted(pattern.text()));
      }
    }
    for (String key : conditions.keySet()) {
      if (matches.names().stream().noneMatch(name -> isKeyOf(key, name))) {
        problems.add(
            "source.where.%s names no table that is mirrored. Correct it, or take it out."
                .formatted(key));
      }
    }
    return problems;
  }

  /** Adds the mistakes that belong to no single table. They are checked only before the start. */
  public void refuseMistakes(Connection connection, Matches matches, Refusal.Causes causes)
      throws SQLException {
    if (matches.names().isEmpty()) {
      causes.add("source.table matches no table that the account may see in " + database + ".");
    }
    unmatchedTables(matches).forEach(causes::add);
    if (cursorColumn != null
        && matches.tables().stream().allMatch(table -> table.column(cursorColumn).isEmpty())) {
      causes.add("No source table has the cursor.column " + cursorColumn + ".");
    }
    for (NamePattern pattern : excluded) {
      if (pattern.parts().size() > 1 && !pattern.last().wild()) {
        boolean found = false;
        for (Table table : matches.visible()) {
          found =
              found
                  || pattern.matchesTable(table.name())
                  || (pattern.owner().matchesTable(table.name())
                      && has(connection, table, pattern.last().name()));
        }
        if (!found) {
          causes.add(
              "source.exclude has %s, which matches no column. Correct it, or take it out."
                  .formatted(pattern.text()));
        }
      }
    }
  }

  public boolean mayExcludeColumns() {
    return excluded.stream().anyMatch(pattern -> pattern.parts().size() > 1);
  }

  /** Whether an entry of source.exclude has this column's name, even for a table that is gone. */
  public boolean excludesFromAnyTable(String column, Matches matches) {
    return excluded.stream()
        .filter(pattern -> pattern.parts().size() > 1 && pattern.last().matches(column, true))
        // An entry of two parts can also mean DATABASE.TABLE.
        .anyMatch(p -> matches.visible().stream().noneMatch(t -> p.matchesTable(t.name())));
  }

  public boolean excludes(TableName table, String column) {
    return excluded.stream().anyMatch(pattern -> pattern.matchesColumn(table, column));
  }

  /**
   * What is mirrored of a table, or a refusal with all its problems.
   *
   * @param connection in the server's own time zone
   */
  public SourceTable apply(Connection connection, Table table) throws SQLException {
    Refusal.Causes causes = Refusal.collect();
    TableName name = table.name();
    List<Column> columns = table.columns().stream().filter(c -> !excludes(name, c.name())).toList();
    if (columns.isEmpty()) {
      throw new Refusal(
          "source.exclude leaves no column of %s. Exclude the table.".formatted(name));
    }
    checkExclusions(connection, table, causes);
    TableKey key = TableKey.find(table).orElse(null);
    for (Column column : key == null ? List.<Column>of() : key.columns()) {
      if (!columns.contains(column)) {
        causes.add(
            "source.exclude matches %s, a key column of %s, by which rows are found. Exclude the table, or keep the column."
                .formatted(column.sql(), name));
      }
    }
    if (key != null && cursorColumn != null) {
      causes.check(() -> table.column(cursorColumn).ifPresent(c -> checkCursor(table, c)));
    }
    List<String> where = new ArrayList<>();
    for (Map.Entry<String, String> condition : conditions.entrySet()) {
      if (isKeyOf(condition.getKey(), name)) {
        causes.check(() -> where.add(condition(connection, name, condition)));
      }
    }
    causes.throwIfAny();
    // A row can stop meeting a condition only because time passes, which no cursor shows.
    return new SourceTable(
        table,
        columns,
        key,
        where.isEmpty() ? null : String.join(" AND ", where),
        key == null || !where.isEmpty() ? null : cursor(table));
  }

  private void checkExclusions(Connection connection, Table table, Refusal.Causes causes)
      throws SQLException {
    TableName name = table.name();
    boolean mayHideColumns = false;
    for (NamePattern pattern : excluded) {
      mayHideColumns |=
          pattern.owner().matchesTable(name)
              && (pattern.last().wild() || has(connection, table, pattern.last().name()));
    }
    if (!mayHideColumns) {
      causes.check(() -> Privilege.require(connection, table, Privilege.SELECT));
      return;
    }
    Sql.query(
        connection,
        "SELECT column_name, generation_expression FROM information_schema.columns"
            + " WHERE table_schema = ? AND table_name = ? AND generation_expression <> ''",
        row -> {
          String column = row.getString(1);
          Matcher used = Definitions.QUOTED_NAME.matcher(row.getString(2));
          while (!excludes(name, column) && used.find()) {
            if (excludes(name, Definitions.unquote(used))) {
              causes.add(
                  "%s of %s is computed from the excluded %s. Add it to source.exclude too."
                      .formatted(Sql.quote(column), name, used.group()));
            }
          }
          return column;
        },
        name.database(),
        name.name());
  }

  /**
   * Whether the table has the column. information_schema omits a column on which the account has no
   * privilege. But MySQL's error for a join by that name tells such a column from a typing error.
   */
  public static boolean has(Connection connection, Table table, String column) throws SQLException {
    String join = "SELECT 1 FROM %s JOIN (SELECT 1 AS %s) `(name)` USING (%2$s)";
    return table.column(column).isPresent()
        || Definitions.rejection(connection, join.formatted(table.name().sql(), Sql.quote(column)))
            .map(Privilege::isDenied)
            .orElse(true);
  }

  /**
   * MySQL must accept the user's text both without and with brackets around it. The first test
   * rejects a text that closes our bracket, and the second one a further clause or statement.
   */
  private static String condition(
      Connection connection, TableName table, Map.Entry<String, String> option)
      throws SQLException {
    String text = option.getValue().strip().replaceFirst(";$", "");
    String inBrackets = "(\n" + text + "\n)";
    String select = "SELECT 1 FROM " + table.sql() + " WHERE ";
    try {
      for (String form : List.of(inBrackets, text)) {
        Privilege.prepare(connection, select + form);
      }
      // PREPARE takes a question mark for a parameter, so only running the query rejects one.
      Sql.execute(connection, select + inBrackets + " LIMIT 0");
    } catch (SQLException e) {
      if (Endpoint.isOutage(e)) {
        throw e;
      }
      throw new Refusal(
          "source.where.%s must be one condition on %s, as it would follow WHERE. MySQL says: %s"
              .formatted(option.getKey(), table, e.getMessage()));
    }
    return inBrackets;
  }

  /** The key may come from an environment variable, which has lost its letter case and its dots. */
  private static boolean isKeyOf(String key, TableName table) {
    String bare = key.replace("`", "").replace('.', '_');
    return Stream.of(table.name(), table.toString())
        .anyMatch(name -> name.replace('.', '_').equalsIgnoreCase(bare));
  }

  private static void checkCursor(Table table, Column column) {
    if (!column.dataType().matches("timestamp|datetime")) {
      throw new Refusal(
          "cursor.column must be a TIMESTAMP or DATETIME, and %s of %s is %s."
              .formatted(column.sql(), table.name(), column.columnType()));
    }
    if (!leadsAnIndex(table, column)) {
      throw new Refusal(
          "cursor.column needs an index. Run:%n  ALTER TABLE %s ADD KEY (%s);"
              .formatted(table.name().sql(), column.sql()));
    }
  }

  private @Nullable Column cursor(Table table) {
    return table.columns().stream()
        .filter(
            c ->
                cursorColumn == null
                    ? c.extra().contains("on update current_timestamp")
                    : c.name().equalsIgnoreCase(cursorColumn))
        .filter(c -> leadsAnIndex(table, c) && !excludes(table.name(), c.name()))
        .findFirst()
        .orElse(null);
  }

  private static boolean leadsAnIndex(Table table, Column column) {
    return table.indexes().stream()
        .anyMatch(index -> index.visible() && index.columns().get(0).equals(column.name()));
  }

  private boolean excludes(TableName table) {
    return excluded.stream().anyMatch(pattern -> pattern.matchesTable(table));
  }

  private boolean shadowsExcludedRows(TableName table) {
    TableName original = Definitions.original(table);
    return Definitions.isShadow(table)
        && (excludes(original) || conditions.keySet().stream().anyMatch(k -> isKeyOf(k, original)));
  }

  private TableName nameOf(NamePattern pattern) {
    return new TableName(
        pattern.parts().size() == 1 ? database : pattern.parts().get(0).name(),
        pattern.last().name());
  }
}
