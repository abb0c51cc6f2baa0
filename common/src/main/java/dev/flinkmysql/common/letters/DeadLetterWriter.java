package dev.flinkmysql.common.letters;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.BadMessageHandler;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the messages that a source rejects in the table {@code dead_letters}. A letter is in MySQL
 * before its offset is in a checkpoint, so none is lost. Its primary key is its place in the topic,
 * so a message that is read again adds no second row. No two-phase commit is needed.
 */
public final class DeadLetterWriter implements BadMessageHandler {
  private static final long serialVersionUID = 1L;
  private static final int BATCH_LETTERS = 500;
  private static final long BATCH_BYTES = 8 << 20;

  private final MySql mysql;
  private final DeadLetters home;
  private final List<DeadLetter> letters = new ArrayList<>();
  private long bytes;
  private transient @Nullable Session session;

  @SuppressWarnings("NullAway.Init")
  private transient Counter stored;

  @SuppressWarnings("NullAway.Init")
  private transient Counter retries;

  private DeadLetterWriter(MySql mysql, String name) {
    this.mysql = mysql;
    home = new DeadLetters(new TableName(mysql.database(), "dead_letters"), name);
  }

  /**
   * Creates the table in the URL's database if it is missing. Refuses an account that lacks INSERT
   * on it, or SELECT, which tells a message that is read again from a new one in the same place.
   *
   * @param name goes into the column {@code writer}. Keep it the same from run to run.
   */
  public static DeadLetterWriter require(MySql mysql, String name) {
    DeadLetterWriter writer = new DeadLetterWriter(mysql, name);
    mysql.check(writer::prepare);
    return writer;
  }

  private DeadLetters prepare(Connection connection) throws SQLException {
    DeadLetters.beside(connection, home.table(), home.writer());
    Privilege.require(connection, Table.require(connection, home.table()), Privilege.SELECT);
    return home;
  }

  /** Checks and creates nothing until the first letter, so a job without any needs no privilege. */
  @Internal
  public static DeadLetterWriter onDemand(MySql mysql, String name) {
    return new DeadLetterWriter(mysql, name);
  }

  @Override
  public void open(MetricGroup metrics) {
    stored = metrics.counter("deadLetters");
    retries = metrics.counter("retries");
  }

  @Override
  public void reject(Message message, String reason) {
    DeadLetter letter = new DeadLetter(message, reason);
    letters.add(letter);
    bytes += letter.bytes();
    if (letters.size() >= BATCH_LETTERS || bytes >= BATCH_BYTES) {
      flush();
    }
  }

  @Override
  public void flush() {
    if (letters.isEmpty()) {
      return;
    }
    DeadLetter first = letters.get(0);
    try {
      if (session == null) {
        session = new Session(mysql, retries);
        session.call(this::prepare);
        Progress.say(
            "Bad messages go to %s. The first is at %s".formatted(home.table(), first.describe()));
      }
      session.transaction(
          connection -> {
            home.write(connection, letters);
            return home;
          });
    } catch (Refusal refusal) {
      throw new Fatal(unkept(first, String.valueOf(refusal.getMessage())));
    } catch (SQLException e) {
      throw SqlErrors.isTransient(e)
          ? SqlErrors.failure(e, mysql)
          : new Fatal(unkept(first, SqlErrors.explain(e, mysql)), e);
    }
    stored.inc(letters.size());
    letters.clear();
    bytes = 0;
  }

  private static String unkept(DeadLetter letter, String why) {
    return "The job cannot read the message at %s%nIt could not be kept as a dead letter. %s"
        .formatted(letter.describe(), why);
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
    }
  }
}
