package dev.flinkmysql.common.values;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Year;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.TimeZone;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each Java value is written by our rule, and as a literal in a plain INSERT. Both must store the
 * same, or both must fail.
 */
@FlinkMySqlTest
@SuppressWarnings("JavaUtilDate")
class JavaValuesIT {
  private static final String REJECTED = "(rejected)";
  private static final String NUMBERS =
      "TINYINT; SMALLINT UNSIGNED; INT; BIGINT; BIGINT UNSIGNED; DECIMAL(10,2); DECIMAL(30,0);"
          + " FLOAT; FLOAT(7,2); DOUBLE; YEAR";
  private static final String TEXTS = "CHAR(1); VARCHAR(4); VARCHAR(40); TEXT; BINARY(36); BLOB";
  private static final String DATES = "DATE; DATETIME; DATETIME(3); DATETIME(6)";
  private static final String TIMESTAMPS = "TIMESTAMP NULL; TIMESTAMP(3) NULL";
  private static final String TIMES = "TIME; TIME(3); TIME(6)";

  private record Sample(Object value, String literal) {}

  private final TimeZone usualZone = TimeZone.getDefault();
  private final List<String> differences = new ArrayList<>();
  private boolean isKey;
  private Database db;
  private Connection connection;

  @BeforeEach
  void connect(Database db) throws SQLException {
    this.db = db.grant("SELECT, INSERT, DELETE");
    connection =
        MySql.of(db.url(), db.username(), db.password())
            .withSession("time_zone='+00:00'")
            .connect();
  }

  @AfterEach
  void nothingDiffers() throws SQLException {
    TimeZone.setDefault(usualZone);
    connection.close();
    assertThat(differences).isEmpty();
  }

  @Test
  void numbersAndBooleans() throws Exception {
    compare(
        String.join("; ", NUMBERS, TEXTS),
        new Sample(true, "TRUE"),
        new Sample(false, "FALSE"),
        new Sample((byte) -7, "-7"),
        new Sample((short) 26, "26"),
        new Sample(2026, "2026"),
        new Sample(Long.MAX_VALUE, "9223372036854775807"),
        new Sample(new BigInteger("18446744073709551615"), "18446744073709551615"),
        new Sample(BigInteger.TEN.pow(30), "1" + "0".repeat(30)),
        new Sample(new BigDecimal("2.5"), "2.5"),
        new Sample(new BigDecimal("-1.005"), "-1.005"),
        new Sample(new BigDecimal("99999999.995"), "99999999.995"),
        new Sample(new BigDecimal("1E+3"), "1000"));
    compare(
        NUMBERS + "; VARCHAR(4); VARCHAR(40)",
        new Sample(0.1 + 0.2, "0.1E0 + 0.2E0"),
        new Sample(19.99 * 3, "19.99E0 * 3"),
        new Sample(1.005, "1.005E0"),
        new Sample(2.5, "2.5E0"),
        new Sample(-3.5, "-3.5E0"),
        new Sample(127.5, "127.5E0"),
        new Sample(1e300, "1E300"),
        new Sample(19.99f, "19.99E0"));
    compare("BIT(1); BIT(8)", new Sample(true, "TRUE"), new Sample(200, "200"));
    compare("FLOAT", new Sample(Float.MAX_VALUE, "3.4028234663852886E38"));
  }

  @Test
  void textAndBytes() throws Exception {
    UUID id = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");
    compare(
        String.join("; ", NUMBERS, TEXTS, DATES, TIMESTAMPS, TIMES, "ENUM('x','MONDAY'); SET('x')"),
        new Sample("it's", "'it''s'"),
        new Sample("ab     ", "'ab     '"),
        new Sample("2026-01-02 03:04:05.678", "'2026-01-02 03:04:05.678'"),
        new Sample("2026-02-30", "'2026-02-30'"),
        new Sample('x', "'x'"),
        new Sample(DayOfWeek.MONDAY, "'MONDAY'"));
    compare(NUMBERS + "; " + TEXTS, new Sample("12.345", "'12.345'"), new Sample("", "''"));
    compare(TEXTS, new Sample(id, "'" + id + "'"), new Sample(new byte[] {65, 66}, "X'4142'"));
    compare(DATES, new Sample("20260102", "'20260102'"), new Sample(20260102, "20260102"));
    compare("JSON", new Sample("{\"a\": 1.10}", "'{\"a\": 1.10}'"), new Sample("{", "'{'"));
  }

  @Test
  void spellingsThatAColumnStoresAsOne() throws Exception {
    isKey = true;
    String members = "('a','b','it''s','É','kır','kir')";
    String types =
        "CHAR(2); VARCHAR(2); ENUM%1$s; ENUM%1$s COLLATE utf8mb4_bin; SET%1$s; SET%1$s COLLATE utf8mb4_bin; ENUM('a,b'); %2$s"
            .formatted(members, TIMES);
    String texts =
        "|a |A|B  |a\n|ab\n |ab c|😀😀 | a|b,a|A,B|a,a |a, b|a,|IT'S|é|e|KIR"
            + "|10:00| 1:02:03|10:75|-1:02:03.5|23:59:59.9996|10:00:00.4999995|838:59:59|839:00:00";
    compare(
        types,
        Stream.of(texts.split("\\|", -1))
            .map(text -> new Sample(text, "'" + text.replace("'", "''") + "'"))
            .toArray(Sample[]::new));
  }

  /** A Timestamp that was made from a clock's reading shows that reading in every zone. */
  @ParameterizedTest
  @ValueSource(strings = {"Asia/Shanghai", "America/New_York"})
  void datesAndTimesInAnyZoneOfTheJvm(String zone) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    String clock = "TIMESTAMP'2026-01-02 03:04:05.678901'";
    compare(
        String.join("; ", DATES, TIMESTAMPS, TIMES, "VARCHAR(40)"),
        new Sample(LocalDateTime.parse("2026-01-02T03:04:05.678901234"), clock),
        new Sample(LocalDateTime.parse("2026-03-08T02:30"), "TIMESTAMP'2026-03-08 02:30:00'"),
        new Sample(LocalDate.of(2026, 1, 2), "DATE'2026-01-02'"),
        new Sample(LocalDate.of(2040, 1, 2), "DATE'2040-01-02'"),
        new Sample(java.sql.Date.valueOf("2026-01-02"), "DATE'2026-01-02'"));
    compare(
        String.join("; ", DATES, TIMESTAMPS),
        new Sample(
            LocalDateTime.parse("2026-12-31T23:59:59.999999600"), "'2026-12-31 23:59:59.9999996'"));
    compare(
        String.join("; ", DATES, TIMES, "VARCHAR(40)"),
        new Sample(Timestamp.valueOf("2026-01-02 03:04:05.678901"), clock));
    compare(
        TIMES + "; VARCHAR(40)",
        new Sample(LocalTime.parse("23:59:59.999601"), "TIME'23:59:59.999601'"),
        new Sample(LocalTime.of(3, 4), "TIME'03:04:00'"),
        new Sample(Time.valueOf("03:04:05"), "TIME'03:04:05'"));
    compare(
        TIMES,
        new Sample(Duration.parse("-PT100H4M5.5S"), "'-100:04:05.5'"),
        new Sample(Duration.ofHours(839), "'839:00:00'"));
    compare("YEAR; INT", new Sample(Year.of(2026), "2026"));

    Instant instant = Instant.parse("2026-01-02T20:04:05.678Z");
    String inUtc = "TIMESTAMP'2026-01-02 20:04:05.678'";
    compare(
        String.join("; ", DATES, TIMESTAMPS, TIMES),
        new Sample(instant, inUtc),
        new Sample(Date.from(instant), inUtc),
        new Sample(OffsetDateTime.parse("2026-01-03T04:04:05.678+08:00"), inUtc),
        new Sample(instant.atZone(ZoneId.of("Europe/Paris")), inUtc),
        new Sample(GregorianCalendar.from(instant.atZone(ZoneId.of("Europe/Paris"))), inUtc));
    Sql.execute(connection, "SET time_zone = '-03:00'");
    String threeHoursEarlier = "'2026-01-02 17:04:05.678'";
    compare(
        TIMESTAMPS,
        new Sample(Timestamp.from(instant), threeHoursEarlier),
        new Sample(Date.from(instant), threeHoursEarlier));
  }

  /** MySQL has no such value, or would store something that nobody has meant. */
  @Test
  void whereMySqlIsNoJudge() throws Exception {
    expect("DOUBLE; DECIMAL(10,2); TEXT", Double.NaN, REJECTED);
    expect("DECIMAL(10,2)", new BigDecimal("1E+999999999"), REJECTED);
    expect(DATES, 1_770_101_101_010L, REJECTED);
    expect(DATES, LocalTime.of(3, 4, 5), REJECTED);
    expect(DATES, Instant.MAX, REJECTED);
    expect(DATES, LocalDateTime.MAX, REJECTED);
    expect("ENUM('a','b')", 2, REJECTED);
    expect("JSON; ENUM('false','true')", true, "true");
    expect("TEXT", new Date(0), "1970-01-01T00:00:00Z");
    expect("TEXT", OffsetDateTime.parse("2026-01-02T03:04:05+08:00"), "2026-01-02T03:04:05+08:00");
    expect("DECIMAL(10,2)", new JsonValue(JsonValue.Kind.NUMBER, "1.005"), REJECTED);
  }

  private void compare(String types, Sample... samples) throws Exception {
    Table table = create(types);
    for (Column column : table.columns()) {
      for (Sample sample : samples) {
        String insert =
            "INSERT INTO %s (%s) VALUES (%s)"
                .formatted(table.name().sql(), column.sql(), sample.literal());
        String plain = stored(table, column, () -> Sql.execute(connection, insert));
        check(table, column, sample.value(), plain);
      }
    }
  }

  private void expect(String types, Object value, String expected) throws Exception {
    Table table = create(types);
    for (Column column : table.columns()) {
      check(table, column, value, expected);
    }
  }

  private void check(Table table, Column column, Object value, String expected) throws Exception {
    BatchInsert insert = new BatchInsert(table.name(), List.of(column), List.of());
    String ours =
        stored(
            table,
            column,
            () ->
                insert.write(
                    connection,
                    Collections.singletonList(
                        new Object[] {
                          isKey
                              ? ValueRule.JAVA.convertKey(column, value)
                              : ColumnValues.convert(column, value)
                        })));
    if (!ours.equals(expected)) {
      differences.add(
          "%n%s %s into %s: %s, not %s"
              .formatted(
                  value.getClass().getSimpleName(), value, column.columnType(), ours, expected));
    }
  }

  private String stored(Table table, Column column, ThrowingRunnable<Exception> insert)
      throws Exception {
    String value = column.dataType().equals("bit") ? column.sql() + " + 0" : column.sql();
    String select = "SELECT CAST(%s AS CHAR) FROM %s".formatted(value, table.name().sql());
    Sql.execute(connection, "BEGIN");
    try {
      insert.run();
      return Sql.query(connection, select, row -> row.getString(1)).get(0);
    } catch (BadRecord deadLetter) {
      return REJECTED;
    } catch (SQLException e) {
      if (!SqlErrors.isFaultOfRow(e)) {
        throw e;
      }
      return REJECTED;
    } finally {
      Sql.execute(connection, "ROLLBACK");
    }
  }

  private Table create(String types) throws SQLException {
    List<String> columns = new ArrayList<>();
    for (String type : types.split("; ", -1)) {
      columns.add("c" + columns.size() + " " + type);
    }
    db.execute("DROP TABLE IF EXISTS t", "CREATE TABLE t (" + String.join(", ", columns) + ")");
    return Table.require(connection, new TableName(db.name(), "t"));
  }
}
