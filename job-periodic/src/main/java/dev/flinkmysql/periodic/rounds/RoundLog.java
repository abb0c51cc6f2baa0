package dev.flinkmysql.periodic.rounds;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Servers;
import dev.flinkmysql.periodic.tables.TablePair;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The job's rows in the bookkeeping table, one for each target.
 *
 * <p>Every try at a round gets a higher <em>attempt</em> number here, before it reads anything. A
 * write commits only together with an update of its target's row under that number. So once a newer
 * attempt has begun, nothing that an older one read can reach the target, whichever task or second
 * job still holds it.
 *
 * @param anchor the job's first target, in whose row the writers report that they are done. All
 *     targets are in its database.
 * @param format2 false for a table of format 1 that the account may not alter. That table lacks the
 *     columns waiting and mirrored_columns, and only this class knows about that.
 */
@Internal
public record RoundLog(TableName anchor, boolean format2) implements Serializable {
  public static final String TABLE = "flink_periodic_rounds";

  private static final String DEFINITION =
      """
      (
        target_table VARCHAR(64) NOT NULL PRIMARY KEY,
        source VARCHAR(255) NOT NULL,
        ownership ENUM('created', 'adopted', 'shared') NOT NULL,
        table_created_at TIMESTAMP NULL,
        round BIGINT,
        started_at TIMESTAMP(3) NULL,
        finished_at TIMESTAMP(3) NULL,
        rows_read BIGINT,
        rows_written BIGINT,
        rows_deleted BIGINT,
        attempt BIGINT NOT NULL DEFAULT 0,
        attempt_started_at TIMESTAMP(3) NULL,
        attempt_written BIGINT NOT NULL DEFAULT 0,
        attempt_deleted BIGINT NOT NULL DEFAULT 0,
        attempt_writers INT NOT NULL DEFAULT 0,
        attempt_writers_done JSON,
        waiting MEDIUMTEXT,
        mirrored_columns MEDIUMTEXT
      ) ENGINE = InnoDB COLLATE utf8mb4_bin COMMENT 'format 2'
      """;

  private static final String TO_FORMAT_2 =
      " ADD waiting MEDIUMTEXT, ADD mirrored_columns MEDIUMTEXT, COMMENT 'format 2'";

  /** Besides the writers that are done, the JSON column holds why a sink gave up on the target. */
  private static final String WITHDRAWN = "attempt_writers_done ->> '$.withdrawn'";

  /**
   * What a target's row says about its past.
   *
   * @param name the target's name as the row spells it
   * @param createdAt the target's time of creation, or null while the user is asked to alter it
   * @param columns the columns that were last mirrored, or empty if that is not known
   * @param hasHadRound whether a round was ever published for the target
   */
  public record Entry(
      String name,
      String source,
      String ownership,
      @Nullable String createdAt,
      String columns,
      boolean hasHadRound) {}

  /** Why a table failed in an attempt. A fatal failure stops the job if it happens again. */
  public record Failure(String reason, boolean fatal) {}

  /** What a round did to its targets. */
  public record Writes(long written, long deleted) {
    public static final Writes NONE = new Writes(0, 0);

    public Writes plus(Writes other) {
      return new Writes(written + other.written, deleted + other.deleted);
    }
  }

  /** Refuses an account that could not use the table. Changes nothing. */
  public static void check(Connection connection, TableName anchor) throws SQLException {
    Ownership.requirePrivileges(connection, anchor.sibling(TABLE));
  }

  /** The entries before the table is opened. There are none if it is missing or may not be read. */
  public static Map<TableName, Entry> peek(
      Connection connection, Servers.Pinned server, TableName anchor) throws SQLException {
    TableName table = anchor.sibling(TABLE);
    return Table.find(connection, table).isEmpty()
            || Definitions.isDenied(connection, "SELECT * FROM " + table.sql())
        ? Map.of()
        : new RoundLog(anchor, false).entries(connection, server);
  }

  /** Creates the table, or brings it to format 2. Without ALTER, format 1 is used as it is. */
  public static RoundLog open(Connection connection, TableName anchor) throws SQLException {
    Table table = Privilege.createIfMissing(connection, anchor.sibling(TABLE), DEFINITION);
    if (table.column("waiting").isEmpty()) {
      String upgrade = "ALTER TABLE " + table.name().sql() + TO_FORMAT_2;
      try {
        Sql.execute(connection, upgrade);
      } catch (SQLException e) {
        if (Privilege.isDenied(e)) {
          Progress.say(
              "To have %s show waiting tables and mirrored columns, run: %s;"
                  .formatted(TABLE, upgrade));
          return new RoundLog(anchor, false);
        }
        // Unless another job has just done it.
        if (Table.require(connection, table.name()).column("waiting").isEmpty()) {
          throw e;
        }
      }
    }
    return new RoundLog(anchor, true);
  }

  /**
   * The entries of all targets in the database. If the server ignores letter case, a target can
   * have a row for each spelling of its name, and the newest of them counts.
   */
  public Map<TableName, Entry> entries(Connection connection, Servers.Pinned server)
      throws SQLException {
    // JDBC reads the first column of a name, so the NULL is read only from a table of format 1.
    String sql =
        "SELECT *, NULL AS mirrored_columns, CAST(table_created_at AS CHAR) AS created FROM %s ORDER BY attempt";
    Map<TableName, Entry> entries = server.byName();
    Sql.query(
            connection,
            sql.formatted(table()),
            row ->
                new Entry(
                    row.getString("target_table"),
                    row.getString("source"),
                    row.getString("ownership"),
                    row.getString("created"),
                    Objects.toString(row.getString("mirrored_columns"), ""),
                    row.getObject("round") != null))
        .forEach(entry -> entries.put(anchor.sibling(entry.name()), entry));
    return entries;
  }

  /**
   * Stores the entry of a target.
   *
   * @param oldName the spelling under which the target has had its row so far
   */
  void save(Connection connection, String oldName, Entry entry) throws SQLException {
    if (!oldName.equals(entry.name())) {
      // All other statements find the row by this job's spelling. The join makes the DELETE do
      // nothing if it runs again after the rename, as it does when the connection is lost.
      String delete =
          "DELETE other FROM %s AS other JOIN %1$s AS kept ON kept.target_table <> other.target_table"
              + " AND LOWER(kept.target_table) = LOWER(other.target_table) WHERE kept.target_table = ?";
      String rename = "UPDATE %s SET target_table = ? WHERE target_table = ?";
      Sql.execute(connection, delete.formatted(table()), oldName);
      Sql.execute(connection, rename.formatted(table()), entry.name(), oldName);
    }
    String values =
        "source = %s, ownership = %s, table_created_at = %s%s"
            .formatted(
                literal(entry.source()),
                literal(entry.ownership()),
                literal(entry.createdAt()),
                inFormat2("mirrored_columns", entry.columns().isEmpty() ? null : entry.columns()));
    Sql.execute(
        connection,
        "INSERT INTO %s SET target_table = %s, %s ON DUPLICATE KEY UPDATE %3$s"
            .formatted(table(), literal(entry.name()), values));
  }

  /**
   * Returns the new attempt: the server's time in milliseconds, unless that has gone back.
   *
   * @param since how long ago the attempt began to check its tables, which counts as its start
   */
  public long begin(Connection connection, List<TableName> targets, Duration since)
      throws SQLException {
    String next = "SELECT GREATEST(MAX(attempt) + 1, UNIX_TIMESTAMP(NOW(3)) * 1000) FROM ";
    long attempt = Sql.query(connection, next + table(), row -> row.getLong(1)).get(0);
    List<TableName> rows = Stream.concat(Stream.of(anchor), targets.stream()).distinct().toList();
    long found =
        Sql.execute(
            connection,
            ("UPDATE %s SET attempt = %s, attempt_started_at = NOW(3) - INTERVAL %s MICROSECOND,"
                    + " attempt_written = 0, attempt_deleted = 0, attempt_writers = 0,"
                    + " attempt_writers_done = IF(%s, '{}', '{\"withdrawn\": \"\"}') WHERE %s")
                .formatted(table(), attempt, since.toMillis() * 1000, among(targets), among(rows)));
    if (found != rows.size()) {
      throw Endpoint.stop(
          "A row of this job was deleted from " + table() + ".", "Leave its rows alone");
    }
    return attempt;
  }

  /**
   * Counts a write, in its transaction. If the attempt is over for this target, rolls the
   * transaction back and returns none: a newer attempt reads those rows again.
   */
  public Writes admit(Connection connection, long attempt, TableName target, Writes writes)
      throws SQLException {
    long rows =
        Sql.execute(
            connection,
            "UPDATE %s SET attempt_written = attempt_written + %s, attempt_deleted = attempt_deleted + %s WHERE %s IS NULL AND %s"
                .formatted(
                    table(),
                    writes.written(),
                    writes.deleted(),
                    WITHDRAWN,
                    in(attempt, List.of(target))));
    if (rows == 0) {
      Sql.execute(connection, "ROLLBACK");
    }
    return rows > 0 ? writes : Writes.NONE;
  }

  /**
   * A sink calls this when a write fails for another reason than an outage. No more writes of the
   * attempt commit to that target, and the driver learns the reason from {@link #collect}.
   */
  public void withdraw(Endpoint server, long attempt, TablePair tables, RuntimeException failure) {
    String why =
        "'$.withdrawn', JSON_ARRAY(%s, %s)"
            .formatted(
                literal(String.valueOf(failure.getMessage())), failure instanceof Fatal ? 1 : 0);
    // Any other failure asks the user to drop a key, which renews the table's time of creation.
    String awaitsAlter = failure instanceof Fatal ? "" : ", table_created_at = NULL";
    server.call(
        connection -> report(connection, attempt, tables.target().name(), why, awaitsAlter));
  }

  /** Whether the attempt is still the newest for all these targets, and none was withdrawn. */
  public boolean isIntact(Connection connection, long attempt, List<TableName> targets)
      throws SQLException {
    String sql =
        "SELECT COUNT(*) FROM %s WHERE %s IS NULL AND %s"
            .formatted(table(), WITHDRAWN, in(attempt, targets));
    return Sql.query(connection, sql, row -> row.getInt(1)).get(0) == targets.size();
  }

  /** Reports that a writer has written all that the attempt sent it. */
  public long writerDone(Connection connection, long attempt, int writer, int writers)
      throws SQLException {
    return report(
        connection, attempt, anchor, "'$.w" + writer + "', 1", ", attempt_writers = " + writers);
  }

  public boolean allWritersDone(Connection connection, long attempt) throws SQLException {
    List<Boolean> done =
        Sql.query(
            connection,
            "SELECT attempt_writers > 0 AND attempt_writers = JSON_LENGTH(JSON_REMOVE("
                + "attempt_writers_done, '$.withdrawn')) FROM %s WHERE %s"
                    .formatted(table(), in(attempt, List.of(anchor))),
            row -> row.getBoolean(1));
    if (done.isEmpty()) {
      throw new IllegalStateException("Another job has begun a round on " + anchor);
    }
    return done.get(0);
  }

  /** Returns what the attempt has written, and passes on the failures that sinks have reported. */
  public Writes collect(
      Connection connection,
      long attempt,
      List<TablePair> tables,
      BiConsumer<TablePair, Failure> failures)
      throws SQLException {
    Map<TableName, TablePair> byTarget = new HashMap<>();
    tables.forEach(pair -> byTarget.put(pair.target().name(), pair));
    String sql =
        "SELECT target_table, attempt_written, attempt_deleted, attempt_writers_done ->> '$.withdrawn[0]',"
            + " attempt_writers_done ->> '$.withdrawn[1]' FROM %s WHERE %s";
    return Sql.query(
            connection,
            sql.formatted(table(), in(attempt, byTarget.keySet())),
            row -> {
              TablePair pair = byTarget.get(anchor.sibling(row.getString(1)));
              if (pair != null && row.getString(4) != null) {
                failures.accept(pair, new Failure(row.getString(4), row.getBoolean(5)));
              }
              return new Writes(row.getLong(2), row.getLong(3));
            })
        .stream()
        .reduce(Writes.NONE, Writes::plus);
  }

  /** Publishes the attempt as the last finished round of these targets. */
  public long finish(
      Connection connection,
      Servers.Pinned server,
      long attempt,
      long round,
      Map<TableName, Long> rowsRead)
      throws SQLException {
    String finished = in(attempt, rowsRead.keySet());
    // These targets need no ALTER any more, so they are known by their time of creation again.
    String undated = "SELECT target_table FROM %s WHERE table_created_at IS NULL AND %s";
    for (String name :
        Sql.query(connection, undated.formatted(table(), finished), row -> row.getString(1))) {
      Sql.execute(
          connection,
          "UPDATE %s SET table_created_at = ? WHERE target_table = ?".formatted(table()),
          TargetState.find(connection, server, anchor.sibling(name))
              .map(TargetState::createdAt)
              .orElse(null),
          name);
    }
    String read =
        rowsRead.entrySet().stream()
            .map(entry -> " WHEN " + literal(entry.getKey().name()) + " THEN " + entry.getValue())
            .collect(joining("", "CASE target_table WHEN NULL THEN 0", " END"));
    return Sql.execute(
        connection,
        ("UPDATE %s SET round = %s, started_at = attempt_started_at, finished_at = NOW(3), rows_read = %s,"
                + " rows_written = attempt_written, rows_deleted = attempt_deleted%s WHERE %s")
            .formatted(table(), round, read, inFormat2("waiting", null), finished));
  }

  /** Shows why a target waits. A row that this adds does not make the job the target's owner. */
  public long showWaiting(Connection connection, TableName target, String source, String reason)
      throws SQLException {
    String waiting = inFormat2("waiting", reason);
    return Sql.execute(
        connection,
        "INSERT INTO %s SET target_table = %s, source = %s, ownership = 'shared'%s ON DUPLICATE KEY UPDATE source = source%4$s"
            .formatted(table(), literal(target.name()), literal(source), waiting));
  }

  /** The time since the last complete round began, for the target that is most out of date. */
  public OptionalLong lagMillis(Connection connection, Collection<TableName> targets)
      throws SQLException {
    return Sql.query(
            connection,
            "SELECT TIMESTAMPDIFF(MICROSECOND, MIN(started_at), NOW(3)) DIV 1000 FROM %s WHERE %s"
                .formatted(table(), among(targets)),
            row ->
                row.getObject(1) == null ? OptionalLong.empty() : OptionalLong.of(row.getLong(1)))
        .get(0);
  }

  /** One more assignment for a SET clause, or nothing if the table lacks that column. */
  private String inFormat2(String column, @Nullable String value) {
    return format2 ? ", " + column + " = " + literal(value) : "";
  }

  private String table() {
    return anchor.sibling(TABLE).sql();
  }

  private long report(
      Connection connection, long attempt, TableName target, String pathAndValue, String more)
      throws SQLException {
    return Sql.execute(
        connection,
        "UPDATE %s SET attempt_writers_done = JSON_INSERT(attempt_writers_done, %s)%s WHERE %s"
            .formatted(table(), pathAndValue, more, in(attempt, List.of(target))));
  }

  private static String in(long attempt, Collection<TableName> targets) {
    return "attempt = " + attempt + " AND " + among(targets);
  }

  private static String among(Collection<TableName> targets) {
    return targets.isEmpty()
        ? "FALSE"
        : targets.stream()
            .map(t -> literal(t.name()))
            .collect(joining(",", "target_table IN (", ")"));
  }

  static String literal(@Nullable String text) {
    return Literals.append(new StringBuilder(), text).toString();
  }
}
