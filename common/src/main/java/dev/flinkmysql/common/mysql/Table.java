package dev.flinkmysql.common.mysql;

import dev.flinkmysql.common.Refusal;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/**
 * A table's definition, as far as the account may see it.
 *
 * @param engine VIEW for a view
 */
@Internal
public record Table(TableName name, String engine, List<Column> columns, List<Index> indexes)
    implements Serializable {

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
    return read(connection, " AND table_name = ?", name.database(), name.name()).stream()
        .map(table -> table.named(name))
        .findFirst();
  }

  /** The tables and views of a database, in order of name. Three queries, however many. */
  public static List<Table> findAll(Connection connection, String database) throws SQLException {
    return read(connection, "", database);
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

  /** The same table, under another spelling of its name. */
  public Table named(TableName spelling) {
    return new Table(spelling, engine, columns, indexes);
  }

  /** Column names are matched in any letter case, as MySQL matches them. */
  public Optional<Column> column(String columnName) {
    return columns.stream().filter(c -> c.name().equalsIgnoreCase(columnName)).findFirst();
  }

  /**
   * The columns that a message's fields may fill. A key that MySQL has added by itself, such as
   * my_row_id, is not among them: it numbers the rows of this one table, and identifies no record.
   */
  public List<Column> writableColumns() {
    return columns.stream()
        .filter(c -> !c.generated() && !(c.invisible() && c.autoIncrement()))
        .toList();
  }

  public Optional<Index> primaryKey() {
    return indexes.stream().filter(Index::primary).findFirst();
  }

  /** With the primary key, which comes first. */
  public List<Index> uniqueKeys() {
    return indexes.stream().filter(Index::unique).toList();
  }

  /** The unique key on exactly these columns. A key on a prefix of a column is not one. */
  public Optional<Index> keyOn(Collection<String> names) {
    return uniqueKeys().stream()
        .filter(key -> key.parts().stream().allMatch(part -> part.prefix() == 0))
        .filter(key -> key.parts().size() == names.size() && isAmong(key, names))
        .findFirst();
  }

  /**
   * The unique key that best identifies a row by some of these columns. A key that allows NULL
   * comes last, because a row with a NULL in it matches no other. A key that is invisible or on a
   * prefix comes after an ordinary one.
   */
  public Optional<Index> identifyingKey(Collection<String> names) {
    return uniqueKeys().stream()
        .filter(key -> isAmong(key, names))
        .min(Comparator.comparing(this::allowsNull).thenComparing(key -> !key.plain()));
  }

  public boolean allowsNull(Index key) {
    return key.columns().stream().anyMatch(name -> column(name).map(Column::nullable).orElse(true));
  }

  /** The unique keys that two rows could share: all but those that MySQL numbers by itself. */
  public List<Index> keysThatCanCollide(Collection<String> written) {
    List<String> numbered =
        columns.stream()
            .filter(
                c -> c.autoIncrement() && written.stream().noneMatch(c.name()::equalsIgnoreCase))
            .map(Column::name)
            .toList();
    return uniqueKeys().stream()
        .filter(key -> Collections.disjoint(key.columns(), numbered))
        .toList();
  }

  /** The unique keys that two rows could share although they differ in {@code key}. */
  public List<Index> furtherKeys(Collection<String> key, Collection<String> written) {
    return keysThatCanCollide(written).stream()
        .filter(index -> !key.stream().allMatch(name -> holdsWhole(index, name)))
        .toList();
  }

  /** The tables that its foreign keys refer to. */
  public List<TableName> parents(Connection connection) throws SQLException {
    return Sql.query(
        connection,
        "SELECT referenced_table_schema, referenced_table_name FROM information_schema.key_column_usage"
            + " WHERE table_schema = ? AND table_name = ? AND referenced_table_name IS NOT NULL",
        row -> new TableName(row.getString(1), row.getString(2)),
        name.database(),
        name.name());
  }

  /** The server may ignore letter case in names, so this does too. */
  public boolean refersToItself(Connection connection) throws SQLException {
    return parents(connection).stream().map(TableName::sql).anyMatch(name.sql()::equalsIgnoreCase);
  }

  /** For each foreign key to itself, the condition that the row {@code child} refers to a row. */
  public Collection<String> linksToItself(Connection connection, String child) throws SQLException {
    Map<String, String> links = new LinkedHashMap<>();
    Sql.query(
        connection,
        "SELECT constraint_name, column_name, referenced_column_name FROM information_schema.key_column_usage"
            + " WHERE table_schema = ? AND table_name = ? AND referenced_table_schema = table_schema AND referenced_table_name = table_name",
        row ->
            links.merge(
                row.getString(1),
                "%s.%s = %s.%s"
                    .formatted(
                        child,
                        Sql.quote(row.getString(2)),
                        name.sql(),
                        Sql.quote(row.getString(3))),
                (first, next) -> first + " AND " + next),
        name.database(),
        name.name());
    return links.values();
  }

  /**
   * Whether it has a generated column, a CHECK, a foreign key, or a trigger that the account may
   * see.
   */
  public boolean hasRulesForRows(Connection connection) throws SQLException {
    String rules =
        """
        SELECT 1 FROM information_schema.table_constraints
        WHERE table_schema = ? AND table_name = ? AND constraint_type IN ('CHECK', 'FOREIGN KEY')
        UNION ALL SELECT 1 FROM information_schema.triggers
        WHERE event_object_schema = ? AND event_object_table = ?""";
    Object[] names = {name.database(), name.name(), name.database(), name.name()};
    return columns.stream().anyMatch(Column::generated)
        || !Sql.query(connection, rules, row -> true, names).isEmpty();
  }

  /** Empty for an account that has privileges only on columns, or may not see a view's text. */
  public Optional<String> showCreate(Connection connection) throws SQLException {
    try {
      String show = "SHOW CREATE TABLE " + name.sql();
      return Optional.of(Sql.query(connection, show, row -> row.getString(2)).get(0));
    } catch (SQLException e) {
      if (!Privilege.isDenied(e)) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** Refuses a table whose writes cannot be rolled back. */
  public void requireInnoDb() {
    if (!engine.equalsIgnoreCase("InnoDB")) {
      throw new Refusal(
          "%s must be an InnoDB table, but is %s. For a table, run:%n  ALTER TABLE %s ENGINE = InnoDB;"
              .formatted(name, engine, name.sql()));
    }
  }

  private static boolean isAmong(Index key, Collection<String> names) {
    return key.columns().stream().allMatch(c -> names.stream().anyMatch(c::equalsIgnoreCase));
  }

  private static boolean holdsWhole(Index key, String column) {
    return key.parts().stream()
        .anyMatch(p -> p.prefix() == 0 && p.column().equalsIgnoreCase(column));
  }

  private static List<Table> read(Connection connection, String andName, Object... names)
      throws SQLException {
    String where = " WHERE table_schema = ?" + andName + " ORDER BY ";
    Map<String, List<String>> engines =
        byTable(
            connection,
            "SELECT table_name, engine FROM information_schema.tables" + where + "table_name",
            row -> Objects.toString(row.getString("engine"), "VIEW"),
            names);
    Map<String, List<Column>> columns =
        byTable(
            connection,
            "SELECT * FROM information_schema.columns" + where + "ordinal_position",
            Table::readColumn,
            names);
    Map<String, List<Index>> indexParts =
        byTable(
            connection,
            "SELECT table_name, index_name, non_unique, index_type, is_visible, column_name, sub_part"
                + " FROM information_schema.statistics"
                + where
                + "index_name <> 'PRIMARY', index_name, seq_in_index",
            Table::readIndexPart,
            names);
    // A table that is dropped between the queries, or a view that is broken, has no columns.
    return engines.entrySet().stream()
        .filter(table -> columns.containsKey(table.getKey()))
        .map(
            table ->
                new Table(
                    new TableName(names[0].toString(), table.getKey()),
                    table.getValue().get(0),
                    columns.getOrDefault(table.getKey(), List.of()),
                    joinParts(indexParts.getOrDefault(table.getKey(), List.of()))))
        .toList();
  }

  private static <T> Map<String, List<T>> byTable(
      Connection connection,
      String sql,
      FunctionWithException<ResultSet, T, SQLException> reader,
      Object... names)
      throws SQLException {
    Map<String, List<T>> grouped = new LinkedHashMap<>();
    Sql.query(
        connection,
        sql,
        row ->
            grouped
                .computeIfAbsent(row.getString("table_name"), table -> new ArrayList<>())
                .add(reader.apply(row)),
        names);
    return grouped;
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

  private static Index readIndexPart(ResultSet row) throws SQLException {
    return new Index(
        row.getString("index_name"),
        !row.getBoolean("non_unique"),
        row.getString("index_type"),
        row.getString("is_visible").equals("YES"),
        List.of(
            new Index.Part(
                Objects.toString(row.getString("column_name"), ""), row.getInt("sub_part"))));
  }

  private static List<Index> joinParts(List<Index> parts) {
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
