package dev.flinkmysql.common.write;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.SimpleCounter;

/**
 * Writes the dead letters of one database to their targets, with neither Kafka nor Flink. A letter
 * is locked, written and deleted in one transaction, so it counts once through a kill, and beside a
 * second replay or the running job.
 */
@Internal
public final class Replay {
  /** Few, because the running job waits for the rows that they lock. */
  private static final int LETTERS_PER_TRANSACTION = 100;

  private static final int MOST_FAILURES_SHOWN = 20;
  private static final String FAILED = "Kept, since they still fail";

  /** The letters that one job has stored for one partition of a topic. */
  public record Group(String writer, String topic, int partition, long count) {}

  /**
   * What has become of a letter.
   *
   * @param heading the line of the summary that counts it
   * @param detail what the user is told about this one letter, or empty
   */
  public record Result(boolean isKept, String heading, String detail) {
    public static final Result WRITTEN = new Result(false, "Written", "");
  }

  /** Writes one letter in the replay's transaction. For a bad row it throws, and writes nothing. */
  @FunctionalInterface
  public interface LetterWriter {
    Result write(Connection connection, Message letter) throws SQLException, BadRecord;
  }

  private final MySql mysql;
  private final TableName table;
  private final PrintStream out;
  private final Map<String, Long> counts = new TreeMap<>();

  public Replay(MySql mysql, String database, PrintStream out) {
    this.mysql = mysql;
    this.table = new TableName(database, "dead_letters");
    this.out = out;
  }

  /** Lists the letters of all jobs. Refuses an account that could not remove them. */
  public List<Group> groups() {
    return mysql.check(
        connection -> {
          Table found = Table.find(connection, table).orElse(null);
          if (found == null) {
            say("There is no table " + table + ", so there is nothing to replay.");
            return List.of();
          }
          found.requireInnoDb();
          Privilege.require(
              connection, found, Privilege.SELECT, Privilege.UPDATE, Privilege.DELETE);
          return Sql.query(
              connection,
              "SELECT writer, topic, kafka_partition, COUNT(*) FROM %s GROUP BY 1, 2, 3"
                  .formatted(table.sql()),
              row -> new Group(row.getString(1), row.getString(2), row.getInt(3), row.getLong(4)));
        });
  }

  /** Takes the group's letters in the order of their offsets. */
  public void replay(Group group, LetterWriter writer) {
    try (Session session = new Session(mysql, new SimpleCounter())) {
      List<Long> page = offsetsAfter(session, group, Long.MIN_VALUE);
      while (!page.isEmpty()) {
        List<Long> offsets = page;
        session
            .transaction(connection -> replay(connection, group, offsets, writer))
            .forEach((offset, result) -> report(group, offset, result));
        page = offsetsAfter(session, group, offsets.get(offsets.size() - 1));
      }
    } catch (SQLException e) {
      throw SqlErrors.failure(e, mysql);
    }
  }

  /** Counts the letters of a group that is not replayed. */
  public void keep(Group group, String heading) {
    counts.merge(heading, group.count(), Long::sum);
  }

  public void summarise() {
    counts.forEach((heading, count) -> say(heading + ": " + count));
  }

  /** Control characters are left out, so that text from a message cannot forge a line. */
  public void say(String line) {
    out.println(Progress.oneLine(line));
  }

  /** This locks nothing, so letters in a prepared XA transaction do not hold the replay up. */
  private List<Long> offsetsAfter(Session session, Group group, long last) throws SQLException {
    String select =
        "SELECT kafka_offset FROM %s %s ORDER BY 1 LIMIT %s"
            .formatted(table.sql(), where(group, ">", last), LETTERS_PER_TRANSACTION);
    return session.call(connection -> Sql.query(connection, select, row -> row.getLong(1)));
  }

  private Map<Long, Result> replay(
      Connection connection, Group group, List<Long> offsets, LetterWriter writer)
      throws SQLException {
    Map<Long, Result> results = new TreeMap<>();
    for (long offset : offsets) {
      String where = where(group, "=", offset);
      List<DeadLetter> locked =
          Sql.query(
              connection,
              "SELECT message, reason FROM %s %s FOR UPDATE".formatted(table.sql(), where),
              row ->
                  new DeadLetter(
                      new Message(group.topic(), group.partition(), offset, row.getBytes(1)),
                      row.getString(2)));
      // The list is empty if another replay has taken the letter.
      for (DeadLetter letter : locked) {
        try {
          Result result = write(connection, letter, writer);
          if (!result.isKept()) {
            Sql.execute(connection, "DELETE FROM %s %s".formatted(table.sql(), where));
          }
          results.put(offset, result);
        } catch (BadRecord bad) {
          CharSequence reason = literal(new DeadLetter(letter.message(), bad.reason()).reason());
          Sql.execute(
              connection, "UPDATE %s SET reason = %s %s".formatted(table.sql(), reason, where));
          results.put(offset, new Result(true, FAILED, bad.reason()));
        }
      }
    }
    return results;
  }

  private static Result write(Connection connection, DeadLetter letter, LetterWriter writer)
      throws SQLException, BadRecord {
    // A part of a message must not pass for the whole.
    if (letter.reason().startsWith("(only the first ")) {
      throw new BadRecord(letter.reason());
    }
    try {
      return writer.write(connection, letter.message());
    } catch (SQLException e) {
      if (!SqlErrors.isFaultOfRow(e)) {
        throw e;
      }
      throw new BadRecord(
          (e.getErrorCode() == 0 ? "" : "MySQL rejected the row: ") + e.getMessage());
    }
  }

  /** Only the first failures are shown, because the others can be looked up in the table. */
  private void report(Group group, long offset, Result result) {
    long count = counts.merge(result.heading(), 1L, Long::sum);
    if (!result.detail().isEmpty()
        && (count <= MOST_FAILURES_SHOWN || !result.heading().equals(FAILED))) {
      say(
          "%s partition %s offset %s: %s"
              .formatted(group.topic(), group.partition(), offset, result.detail()));
    }
  }

  private static String where(Group group, String comparison, long offset) {
    return "WHERE writer = %s AND topic = %s AND kafka_partition = %s AND kafka_offset %s %s"
        .formatted(
            literal(group.writer()), literal(group.topic()), group.partition(), comparison, offset);
  }

  private static StringBuilder literal(String text) {
    return Literals.append(new StringBuilder(), text);
  }
}
