package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/** The columns that identify a table's rows, and the SQL by which MySQL orders and finds them. */
@Internal
public record TableKey(Index index, List<Column> columns) implements Serializable {
  private static final int KEYS_PER_QUERY = 1_000;

  /** The primary key, else a unique key whose columns are NOT NULL. */
  public static Optional<TableKey> find(Table table) {
    return table
        .primaryKey()
        .or(() -> table.identifyingKey(Column.names(table.columns())))
        .filter(index -> !table.allowsNull(index))
        .map(
            index ->
                new TableKey(
                    index,
                    index.columns().stream().map(c -> table.column(c).orElseThrow()).toList()));
  }

  public String select() {
    return columns.stream().map(RawFormat::select).collect(joining(", "));
  }

  /** Reads the key from a row that begins with {@link #select}. */
  public Key read(ResultSet row) throws SQLException {
    return readAfter(0, row);
  }

  /** Reads the key from a row in which it follows so many other columns. */
  public Key readAfter(int others, ResultSet row) throws SQLException {
    byte[][] values = new byte[columns.size()][];
    for (int i = 0; i < values.length; i++) {
      values[i] = row.getBytes(others + i + 1);
    }
    return Key.of(values);
  }

  /** The key of the range's n-th row, counted from 1, if it has so many. */
  public Optional<Key> nth(Connection connection, String from, KeyRange range, long n)
      throws SQLException {
    String sql =
        "SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT 1 OFFSET %s"
            .formatted(select(), from, within(range), Sql.quote(index.columns()), n - 1);
    return Sql.query(connection, sql, this::read).stream().findFirst();
  }

  public String within(KeyRange range) {
    String lower = range.after() == null ? "TRUE" : compare(range.after(), 0, ">", ">");
    String upper = range.upTo() == null ? "TRUE" : compare(range.upTo(), 0, "<", "<=");
    return lower + " AND " + upper;
  }

  public String among(Collection<Key> keys) {
    if (columns.size() == 1) {
      return keys.stream()
          .map(key -> literal(key, 0))
          .collect(joining(",", columns.get(0).sql() + " IN (", ")"));
    }
    return keys.stream()
        .map(
            key ->
                IntStream.range(0, columns.size())
                    .mapToObj(i -> term(key, i, "="))
                    .collect(joining(" AND ")))
        .collect(joining(" OR ", "(", ")"));
  }

  /** The key of a row that holds these columns, read by {@link RawFormat#select}. */
  public Key of(List<Column> rowColumns, byte[][] row) {
    return Key.of(columns.stream().map(c -> row[rowColumns.indexOf(c)]).toArray(byte[][]::new));
  }

  /** Keeps each list of keys within the optimizer's memory, past which it scans the whole table. */
  public static <T> List<List<T>> inGroups(Collection<T> keys) {
    List<T> all = List.copyOf(keys);
    return IntStream.iterate(0, i -> i < all.size(), i -> i + KEYS_PER_QUERY)
        .mapToObj(i -> all.subList(i, Math.min(all.size(), i + KEYS_PER_QUERY)))
        .toList();
  }

  /** For a message: {@code id = 7, name = 'Zoë'}. */
  public String describe(Key key) {
    return IntStream.range(0, columns.size())
        .mapToObj(i -> columns.get(i).name() + " = " + readable(key, i))
        .collect(joining(", "));
  }

  /** Spelt out, because MySQL scans the whole index for {@code (a, b) > (1, 2)}. */
  private String compare(Key key, int i, String strict, String last) {
    if (i == columns.size() - 1) {
      return term(key, i, last);
    }
    return "(%s OR %s AND %s)"
        .formatted(term(key, i, strict), term(key, i, "="), compare(key, i + 1, strict, last));
  }

  private String term(Key key, int i, String operator) {
    return columns.get(i).sql() + " " + operator + " " + literal(key, i);
  }

  private String literal(Key key, int i) {
    return RawFormat.literal(columns.get(i), key.values().get(i));
  }

  private String readable(Key key, int i) {
    Column column = columns.get(i);
    String text = new String(key.values().get(i).getBytes(ISO_8859_1), UTF_8);
    boolean printable =
        RawFormat.of(column) == RawFormat.BYTES
            && column.charset() != null
            && text.matches("[^\\p{C}�]*");
    return printable ? "'" + text + "'" : literal(key, i);
  }
}
