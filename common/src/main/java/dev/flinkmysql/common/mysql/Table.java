package dev.flinkmysql.common.mysql;

import dev.flinkmysql.common.Refusal;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * A table's definition, as far as the account may see it.
 *
 * @param engine VIEW for a view
 */
public record Table(TableName name, String engine, List<Column> columns, List<Index> indexes)
    implements Serializable {
  private static final String WHERE = " WHERE table_schema = ? AND table_name = ?";

  /** Refuses a table that is missing. */
  public static Table require(Connection connection, TableName name) throws SQLException {
    Optional<Table> table = find(connection, name);
    if (table.isPresent()) {
      return table.get();
    }
    String hint =
        names(connection, name.database()).stream()
            .filter(other -> other.name().equalsIgnoreCase(name.name()))
            .map(other -> "Letter case counts on this server: did you mean " + other.name() + "?")
            .findFirst()
            .orElse("Check the name, create the table, or grant the account access to it.");
    throw new Refusal(
        "Table %s does not exist, or the account may not see it.%n%s".formatted(name, hint));
  }

  public static Optional<Table> find(Connection connection, TableName name) throws SQLException {
    List<String> engine =
        Sql.query(
            connection,
            "SELECT IFNULL(engine, 'VIEW') FROM information_schema.tables" + WHERE,
            row -> row.getString(1),
            name.database(),
            name.name());
    if (engine.isEmpty()) {
      return Optional.empty();
    }
    List<Column> columns =
        Sql.query(
            connection,
            "SELECT * FROM information_schema.columns" + WHERE + " ORDER BY ordinal_position",
            Table::readColumn,
            name.database(),
            name.name());
    return Optional.of(new Table(name, engine.get(0), columns, readIndexes(connection, name)));
  }

  /** The tables of a database, without its views, in order of name. */
  public static List<TableName> names(Connection connection, String database) throws SQLException {
    return Sql.query(
        connection,
        "SELECT table_name FROM information_schema.tables"
            + " WHERE table_schema = ? AND table_type = 'BASE TABLE' ORDER BY table_name",
        row -> new TableName(database, row.getString(1)),
        database);
  }

  /** Column names are matched in any letter case, as MySQL matches them. */
  public Optional<Column> column(String columnName) {
    return columns.stream().filter(c -> c.name().equalsIgnoreCase(columnName)).findFirst();
  }

  public Optional<Index> primaryKey() {
    return indexes.stream().filter(Index::primary).findFirst();
  }

  /** With the primary key, which comes first. */
  public List<Index> uniqueKeys() {
    return indexes.stream().filter(Index::unique).toList();
  }

  /** Refuses a table whose writes cannot be rolled back. */
  public void requireInnoDb() {
    if (!engine.equalsIgnoreCase("InnoDB")) {
      throw new Refusal(
          "%s must be an InnoDB table, but is %s. For a table, run:%n  ALTER TABLE %s ENGINE = InnoDB;"
              .formatted(name, engine, name.sql()));
    }
  }

  private static Column readColumn(ResultSet row) throws SQLException {
    return new Column(
        row.getString("column_name"),
        row.getString("data_type").toLowerCase(Locale.ROOT),
        row.getString("column_type"),
        row.getString("is_nullable").equals("YES"),
        row.getString("character_set_name"),
        row.getString("collation_name"),
        row.getLong("character_maximum_length"),
        row.getInt("numeric_precision"),
        Math.max(row.getInt("numeric_scale"), row.getInt("datetime_precision")),
        row.getString("column_default"),
        Objects.toString(row.getString("extra"), "").toLowerCase(Locale.ROOT));
  }

  private static List<Index> readIndexes(Connection connection, TableName name)
      throws SQLException {
    List<Index> parts =
        Sql.query(
            connection,
            "SELECT * FROM information_schema.statistics"
                + WHERE
                + " ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
            row ->
                new Index(
                    row.getString("index_name"),
                    !row.getBoolean("non_unique"),
                    row.getString("index_type"),
                    row.getString("is_visible").equals("YES"),
                    List.of(
                        new Index.Part(
                            Objects.toString(row.getString("column_name"), ""),
                            row.getInt("sub_part")))),
            name.database(),
            name.name());
    Map<String, Index> indexes = new LinkedHashMap<>();
    parts.forEach(part -> indexes.merge(part.name(), part, Table::join));
    return List.copyOf(indexes.values());
  }

  private static Index join(Index first, Index next) {
    List<Index.Part> parts = new ArrayList<>(first.parts());
    parts.addAll(next.parts());
    return new Index(
        first.name(), first.unique(), first.type(), first.visible(), List.copyOf(parts));
  }
}
