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
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.BufferedSinkWriter;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import java.sql.Connection;
import java.sql.SQLException;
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

  private final MySql mysql;
  private final DeadLetters letters;

  @SuppressWarnings("NullAway.Init") // Flink's reader calls open first.
  private transient Writer writer;

  private DeadLetterWriter(MySql mysql, String name) {
    this.mysql = mysql;
    letters = new DeadLetters(new TableName(mysql.database(), "dead_letters"), name).withReplays();
  }

  /**
   * Creates the table in the URL's database if it is missing. Refuses an account that lacks INSERT
   * on it, or SELECT, which tells a message that is read again from a new one in the same place.
   *
   * @param name goes into the column {@code writer}. Keep it the same from run to run.
   */
  public static DeadLetterWriter require(MySql mysql, String name) {
    DeadLetterWriter handler = new DeadLetterWriter(mysql, name);
    mysql.check(handler::prepare);
    return handler;
  }

  private DeadLetters prepare(Connection connection) throws SQLException {
    DeadLetters.beside(connection, letters.table(), letters.writer());
    Privilege.require(connection, Table.require(connection, letters.table()), Privilege.SELECT);
    return letters;
  }

  /** Checks and creates nothing until the first letter, so a job without any needs no privilege. */
  @Internal
  public static DeadLetterWriter onDemand(MySql mysql, String name) {
    return new DeadLetterWriter(mysql, name);
  }

  @Override
  public void open(MetricGroup metrics) {
    writer = new Writer(metrics);
  }

  @Override
  public void reject(Message message, String reason) {
    writer.write(new DeadLetter(message, reason), null);
  }

  @Override
  public void flush() {
    writer.flush(false);
  }

  @Override
  public void close() {
    // Flink also closes a reader that failed to start.
    if (writer != null) {
      writer.close();
    }
  }

  private final class Writer extends BufferedSinkWriter<DeadLetter> {
    private final Counter stored;
    private boolean prepared;

    Writer(MetricGroup metrics) {
      super(mysql, List.of(), List.of(), 1, BATCH_LETTERS, metrics);
      stored = metrics.counter("deadLetters");
    }

    @Override
    public void write(DeadLetter letter, @Nullable Context context) {
      add(letter);
    }

    @Override
    protected int store(Session session, List<Batch> batches) throws SQLException {
      List<DeadLetter> batch = batches.get(0).letters();
      String first = batch.get(0).describe();
      try {
        if (!prepared) {
          session.call(DeadLetterWriter.this::prepare);
          prepared = true;
          Progress.say(
              "Bad messages go to %s. The first is at %s".formatted(letters.table(), first));
        }
        session.transaction(
            connection -> {
              letters.write(connection, batch);
              return batch;
            });
      } catch (Refusal refusal) {
        throw new Fatal(notKept(first, String.valueOf(refusal.getMessage())));
      } catch (SQLException e) {
        if (SqlErrors.isTransient(e)) {
          throw e;
        }
        throw new Fatal(notKept(first, SqlErrors.explain(e, mysql)), e);
      }
      stored.inc(batch.size());
      return 1;
    }
  }

  private static String notKept(String letter, String why) {
    return "The job cannot read the message at %s%nIt could not be kept as a dead letter. %s"
        .formatted(letter, why);
  }
}
