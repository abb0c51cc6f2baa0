package dev.flinkmysql.common.values;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.testkit.Database;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.BiFunctionWithException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The property of the one mapping: whichever reader and writer a value passes, MySQL finds the copy
 * equal to it. Or the reader or writer refuses it aloud, for a reason that this test knows. The
 * sessions' zone has daylight saving, and Flink's is another.
 */
class EveryTypeIT {
  private static final ZoneId FLINKS_ZONE = ZoneId.of("Asia/Shanghai");

  /** MySQL has these, and java.time does not. */
  private static final String NO_JAVA_TIME = "(0000|2025)-00.*|(-|\\d{3}:|2[4-9]:|[3-9]\\d:).*";

  private static Database db;
  private static Connection root;
  private static Connection plain;
  private static Connection prepared;

  private Table table;
  private ColumnReader reader;
  private int copies;

  /** By id, what MySQL says that each sample is. */
  private Map<Long, String> originals;

  /** The samples with bytes that their character set has no character for. */
  private Set<Long> noText;

  @BeforeAll
  static void connect() throws SQLException {
    db = Database.create().grant("ALL").useDaylightSaving();
    db.setGlobal("sync_binlog", 0).setGlobal("innodb_flush_log_at_trx_commit", 0);
    root = db.connect();
    Sql.execute(root, "SET sql_mode = ''");
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    plain = mysql.connect();
    prepared = mysql.with("useServerPrepStmts", "true").connect();
  }

  @AfterAll
  static void disconnect() throws Exception {
    IOUtils.closeAll(root, plain, prepared, db);
  }

  static Stream<ColumnSamples> columns() {
    List<String> sets = db.query("SHOW CHARACTER SET WHERE charset <> 'binary'").column();
    assertThat(sets).contains("koi8u", "latin1", "gb18030", "utf32");
    return Stream.concat(
        ColumnSamples.ofEveryType(), sets.stream().map(ColumnSamples::ofCharacterSet));
  }

  @ParameterizedTest
  @MethodSource("columns")
  void aCopyIsACopy(ColumnSamples samples) throws Exception {
    store(samples);
    Column column = reader.column();
    String kind = column.dataType();

    Map<Long, Object> values = read(plain, "t", reader.select(""), reader::read, noText::contains);
    assertCopy("converted values", values);
    assertCopy(
        "a prepared read", read(prepared, "t", reader.select(""), reader::read, noText::contains));
    ColumnReader ofView = ColumnReader.of(Table.require(plain, table.name().sibling("v")), "c");
    assertCopy("a view", read(plain, "v", ofView.select(""), ofView::read, noText::contains));

    assertCopy("the rule for SQL", convert(values, FittedValues::convert, id -> false));
    assertCopy("the rule for Java", convert(values, ColumnValues::convert, id -> false));
    boolean shape = kind.matches("geom.*|multi.*|point|linestring|polygon");
    assertCopy(
        "the rule for messages",
        convert(
            values,
            ColumnValues::exact,
            id -> shape || (kind.matches("date.*|timestamp") && isNoJavaTime(values.get(id)))));

    Predicate<Long> beyondFlink =
        id ->
            noText.contains(id) || (kind.matches("date.*|time.*") && isNoJavaTime(values.get(id)));
    assertCopyThroughFlink(FlinkTypes.of(column), beyondFlink);
    if (FlinkTypes.suits(DataTypes.STRING().getLogicalType(), column) && !kind.equals("bit")) {
      assertCopyThroughFlink(DataTypes.STRING(), noText::contains);
    }
    if (kind.equals("timestamp")) {
      assertCopyThroughFlink(DataTypes.TIMESTAMP(column.scale()), beyondFlink);
    }

    if (column.charset() != null || kind.matches("float|double")) {
      String getter = reader.selectForGetters("");
      Cell cell =
          column.charset() != null
              ? ResultSet::getString
              : (row, i) -> row.getObject(i, Double.class);
      Map<Long, Object> got = read(plain, "t", getter, cell, id -> false);
      got.keySet().removeAll(noText);
      assertCopy("the ResultSet's getters", got);
    }
    // A DOUBLE(M,D) may hold a neighbour of the number that it shows.
    if (!shape && !kind.equals("json") && !column.columnType().startsWith("double(")) {
      assertEachFindsItsRow(values);
    }
  }

  private void store(ColumnSamples samples) throws SQLException {
    StringJoiner rows = new StringJoiner(", ").add("(0, 0, NULL)");
    for (int i = 0; i < samples.values().size(); i++) {
      rows.add("(0, %s, %s)".formatted(i + 1, samples.values().get(i)));
    }
    Sql.execute(
        root,
        """
        DROP TABLE IF EXISTS t;
        CREATE TABLE t (copy INT, id BIGINT, c %s NULL, PRIMARY KEY (copy, id));
        CREATE OR REPLACE VIEW v AS SELECT * FROM t;
        INSERT IGNORE INTO t VALUES %s
        """
            .formatted(samples.type(), rows));
    table = Table.require(plain, new TableName(db.name(), "t"));
    reader = ColumnReader.of(table, "c");
    originals = identities(0);
    assertThat(originals).hasSize(samples.values().size() + 1);
    noText = new HashSet<>();
    if (reader.column().charset() != null) {
      Sql.query(
          root,
          """
          SELECT id FROM t WHERE CHAR_LENGTH(REPLACE(c, '?', ''))
            <> CHAR_LENGTH(REPLACE(CONVERT(c USING utf8mb4), '?', ''))
          """,
          row -> noText.add(row.getLong(1)));
    }
  }

  /** Two codes of one character, as cp932 has them, are the same text. */
  private Map<Long, String> identities(int copy) throws SQLException {
    String value =
        reader.column().charset() != null
            ? "CONVERT(c USING utf8mb4)"
            : reader.column().dataType().matches("float|double") ? "CAST(c AS DOUBLE)" : "c";
    Map<Long, String> identities = new TreeMap<>();
    Sql.query(
        root,
        "SELECT id, HEX(CAST(%s AS BINARY)) FROM t WHERE copy = %s".formatted(value, copy),
        row -> identities.put(row.getLong(1), row.getString(2)));
    return identities;
  }

  private interface Cell {
    Object read(ResultSet row, int position) throws SQLException;
  }

  private Map<Long, Object> read(
      Connection connection, String from, String select, Cell cell, Predicate<Long> mayRefuse)
      throws SQLException {
    Map<Long, Object> values = new TreeMap<>();
    Sql.query(
        connection,
        "SELECT id, %s FROM %s WHERE copy = ?".formatted(select, from),
        row -> {
          long id = row.getLong(1);
          try {
            values.put(id, cell.read(row, 2));
          } catch (Fatal refused) {
            assertThat(mayRefuse.test(id)).as("%s: %s", originals.get(id), refused).isTrue();
          }
          return id;
        },
        0);
    return values;
  }

  private Map<Long, Object> convert(
      Map<Long, Object> values,
      BiFunctionWithException<Column, Object, Object, BadRecord> rule,
      Predicate<Long> mayRefuse) {
    Map<Long, Object> converted = new TreeMap<>();
    values.forEach(
        (id, value) -> {
          try {
            converted.put(id, rule.apply(reader.column(), value));
          } catch (BadRecord refused) {
            assertThat(mayRefuse.test(id)).as("%s", refused.reason()).isTrue();
          }
        });
    return converted;
  }

  private void assertCopyThroughFlink(DataType type, Predicate<Long> mayRefuse) throws Exception {
    ColumnMapping mapping = new ColumnMapping(reader, type.getLogicalType(), FLINKS_ZONE);
    Map<Long, Object> values = read(plain, "t", mapping.select(""), mapping::read, mayRefuse);
    for (Map.Entry<Long, Object> entry : values.entrySet()) {
      entry.setValue(mapping.write(GenericRowData.of(entry.getValue()), 0));
    }
    assertCopy("Flink's " + type, values);
  }

  /** Stores the values with the plain writer and with the keyed one. */
  private void assertCopy(String way, Map<Long, Object> values) throws SQLException {
    new BatchInsert(table.name(), table.columns(), List.of()).write(plain, nextCopy(values));
    assertThat(changed(values.keySet())).as("inserted after %s", way).isEmpty();

    List<InputRow> upserts =
        nextCopy(values).stream().map(row -> new InputRow(false, row, null)).toList();
    TableWriter.changing(table, ValueRule.CONVERTED, List.of("copy", "id"), ReplaceRow.ALWAYS)
        .write(plain, new Batch(Column.names(table.columns()), upserts));
    assertThat(changed(values.keySet())).as("upserted after %s", way).isEmpty();
  }

  private List<String> changed(Set<Long> ids) throws SQLException {
    Map<Long, String> copy = identities(copies);
    assertThat(copy).containsOnlyKeys(ids);
    return ids.stream()
        .filter(id -> !Objects.equals(copy.get(id), originals.get(id)))
        .map(id -> originals.get(id) + " became " + copy.get(id))
        .toList();
  }

  private List<Object[]> nextCopy(Map<Long, Object> values) {
    copies++;
    return values.entrySet().stream()
        .map(at -> new Object[] {copies, at.getKey(), at.getValue()})
        .toList();
  }

  /** As a key of a lookup, an update or a delete. Only a collation may find more than that row. */
  private void assertEachFindsItsRow(Map<Long, Object> values) throws SQLException {
    Column column = reader.column();
    StringJoiner query = new StringJoiner(" UNION ALL ");
    Set<Long> asked = new TreeSet<>();
    values.forEach(
        (id, value) -> {
          Object key = value == null ? null : SearchKeys.convert(column, value);
          if (asked.size() < 64 && asked.add(id)) {
            query.add(
                "SELECT %s, id FROM t WHERE copy = 1 AND %s"
                    .formatted(id, Literals.equality("c", column, key)));
          }
        });
    Sql.query(
        plain,
        query.toString(),
        row -> {
          long id = row.getLong(1);
          long found = row.getLong(2);
          if (column.charset() == null && !(values.get(id) instanceof Double zero && zero == 0)) {
            assertThat(originals.get(found))
                .as("found by %s", values.get(id))
                .isEqualTo(originals.get(id));
          }
          return id == found && asked.remove(id);
        });
    assertThat(asked).map(values::get).as("keys that miss their row").isEmpty();
  }

  private static boolean isNoJavaTime(Object value) {
    return String.valueOf(value).matches(NO_JAVA_TIME);
  }
}
