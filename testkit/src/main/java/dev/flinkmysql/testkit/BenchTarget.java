package dev.flinkmysql.testkit;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The table that a benchmark's programs must fill, and the query by which MySQL computes what it
 * must hold. Each run gets the table in a new database, and must match a checksum of all values.
 */
@Internal
public final class BenchTarget {
  private static final String PRIVILEGES =
      "SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES, TRIGGER, ALTER, LOCK TABLES";

  /** How long a stream's table may stay wrong after its last rows have arrived. */
  private static final Duration GRACE = Duration.ofMinutes(1);

  private final BenchOrders input;
  private final String table;
  private final String definition;
  private final String expected;
  private MySqlServer server;
  private Duration delay = Duration.ZERO;
  private @Nullable String oldRows;
  private @Nullable String lastKeys;
  private @Nullable Checks checks;

  /** A query of the target, and its right answer. */
  private record Check(String query, String answer) {
    boolean passes(Connection connection) throws SQLException {
      try (Statement statement = connection.createStatement();
          ResultSet result = statement.executeQuery(query)) {
        return result.next() && answer.equals(result.getString(1));
      }
    }
  }

  private record Checks(Check all, @Nullable Check last) {}

  /** The query {@code expected} runs in the input's database. */
  public BenchTarget(BenchOrders input, String table, String definition, String expected) {
    this.input = input;
    this.table = table;
    this.definition = definition;
    this.expected = expected;
    this.server = input.db().server();
  }

  /**
   * For a stream, which never exits. The query gives the values that its last rows have in the
   * first column of the primary key. Only those rows are read while the stream runs.
   */
  public BenchTarget completeWith(String lastKeys) {
    this.lastKeys = lastKeys;
    return this;
  }

  /** Before each run, the table gets the rows of this query of the input. */
  public BenchTarget startingWith(String oldRows) {
    this.oldRows = oldRows;
    return this;
  }

  /** Makes each of the program's round trips to MySQL this much longer. */
  public BenchTarget behind(Duration delay) {
    this.delay = delay;
    return this;
  }

  /** Puts the table on another server than the input's. */
  public BenchTarget on(MySqlServer server) {
    this.server = server;
    return this;
  }

  public BenchOrders input() {
    return input;
  }

  public String table() {
    return table;
  }

  int rows() {
    return input.rows();
  }

  /** Times a whole process, from its start until it exits or its table is complete. */
  public Cost time(Function<BenchRun, ChildProcess.Builder> program) throws SQLException {
    server.execute("RESET BINARY LOGS AND GTIDS");
    try (Database db = server.createDatabase();
        BenchRun run = new BenchRun(db, delay);
        Connection connection = db.connect()) {
      Checks checks = prepare(db);
      ChildProcess.Builder command = program.apply(run);
      Meter meter = new Meter(server, run.daemons());
      try (ChildProcess process = meter.start(command)) {
        if (checks.last() != null) {
          Cost cost = untilComplete(meter, checks.last(), checks.all(), connection);
          process.interrupt();
          return cost;
        }
        Cost cost = meter.until(() -> !process.isAlive());
        if (!checks.all().passes(connection)) {
          throw wrong();
        }
        return cost;
      }
    }
  }

  /** The checksum sees the table as it was when the clock was read, so its own time is left out. */
  private Cost untilComplete(Meter meter, Check last, Check all, Connection connection)
      throws SQLException {
    Cost first = meter.until(() -> last.passes(connection));
    Cost cost = first;
    while (!all.passes(connection)) {
      if (cost.seconds() - first.seconds() > GRACE.toSeconds()) {
        throw wrong();
      }
      cost = meter.until(() -> true);
    }
    if (cost.seconds() > first.seconds()) {
      System.out.printf(
          Locale.ROOT,
          "Rows came after the last ones, so the next run includes %.2f s of checksums.%n",
          cost.seconds() - first.seconds());
    }
    return cost;
  }

  private AssertionError wrong() {
    return new AssertionError("The table " + table + " differs from: " + expected);
  }

  private Checks prepare(Database db) {
    String source = input.db().name();
    db.grant(PRIVILEGES)
        .grant("SELECT", source + ".*")
        .execute("CREATE TABLE %s (%s)".formatted(table, definition));
    if (oldRows != null) {
      input.db().execute("INSERT INTO %s.%s %s".formatted(db.name(), table, oldRows));
    }
    if (checks == null) {
      List<String> columns = db.query("SHOW COLUMNS FROM " + table).column();
      Check last = null;
      if (lastKeys != null) {
        String key = db.query("SHOW KEYS FROM " + table).rows().get(0).get(4);
        String keys =
            input.db().query(lastKeys).column().stream().collect(joining("', '", "('", "')"));
        last = check(columns, key + " IN " + keys);
      }
      checks = new Checks(check(columns, "TRUE"), last);
    }
    return checks;
  }

  private Check check(List<String> columns, String condition) {
    String names = String.join(", ", columns);
    String checksum =
        "SELECT CONCAT_WS(' ', COUNT(*), SUM(CRC32(CONCAT_WS('|', %s)))) FROM %%s WHERE %s"
            .formatted(names, condition);
    String ofExpected = checksum.formatted("(%s) AS expected (%s)".formatted(expected, names));
    return new Check(checksum.formatted(table), input.db().query(ofExpected).text());
  }
}
