package dev.flinkmysql.common.write;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Writes one job's letters to the table {@code dead_letters}, which several jobs may share.
 *
 * @param writer tells this job's letters from those of another job that reads the same topic
 * @param replays whether the job writes a letter again after a failure
 */
@Internal
public record DeadLetters(TableName table, String writer, boolean replays) implements Serializable {
  /** A table from format 1 lacks this column until {@link #create} can add it. */
  public static final String KEY = "message_key";

  private static final long MIN_PACKET = 16 << 20;
  private static final List<String> COLUMNS =
      List.of("writer", "topic", "kafka_partition", "kafka_offset", "message", "reason");

  /**
   * The table must have no second unique key. To check one, MySQL locks gaps in its index, and
   * could wait there for a prepared XA transaction.
   */
  private static final String DEFINITION =
      """
      (writer VARCHAR(255) NOT NULL,
       topic VARCHAR(255) NOT NULL,
       kafka_partition INT NOT NULL,
       kafka_offset BIGINT NOT NULL,
       message LONGBLOB,
       reason VARCHAR(%s) COLLATE utf8mb4_0900_ai_ci NOT NULL,
       created_at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
       message_key LONGBLOB,
       PRIMARY KEY (writer, topic, kafka_partition, kafka_offset)
      ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin
      """
          .formatted(DeadLetter.MAX_REASON);

  /** For a job that writes each letter once. */
  public DeadLetters(TableName table, String writer) {
    this(table, writer, false);
  }

  /** For a job that writes at least once, and so may write a letter again. */
  public DeadLetters withReplays() {
    return new DeadLetters(table, writer, true);
  }

  /** Prepares the table in the target's database, and checks that the largest letter would fit. */
  public static DeadLetters beside(Connection connection, TableName target, String writer)
      throws SQLException {
    DeadLetters letters = new DeadLetters(target.sibling("dead_letters"), writer);
    letters.create(connection);
    requirePacket(connection);
    return letters;
  }

  /** Refuses a server that cannot take a topic's largest message in one statement. */
  public static void requirePacket(Connection connection) throws SQLException {
    if (Sql.largestPacket(connection) < MIN_PACKET) {
      throw new Refusal(
          "max_allowed_packet is too small for the largest message. Run:%n  SET PERSIST max_allowed_packet = %s;"
              .formatted(MIN_PACKET));
    }
  }

  /** Creates the table if it is missing, and refuses one that cannot be used. */
  public void create(Connection connection) throws SQLException {
    Table found = Privilege.createIfMissing(connection, table, DEFINITION);
    found.requireInnoDb();
    if (COLUMNS.stream().anyMatch(name -> found.column(name).isEmpty())) {
      throw new Refusal(
          "%s is not this job's table: it needs the columns %s.%nRename it, and the job creates its own."
              .formatted(table, String.join(", ", COLUMNS)));
    }
    Privilege.require(connection, found, Privilege.INSERT);
    if (found.column(KEY).isEmpty()) {
      addKeyColumn(connection);
    }
  }

  /**
   * Writes in the caller's transaction. A letter that is already there stays as it is. A recreated
   * topic uses its offsets again, so another message in the same place is filed under TOPIC~HASH.
   */
  public void write(Connection connection, List<DeadLetter> letters) throws SQLException {
    for (DeadLetter letter : letters) {
      Message message = letter.message();
      if (!insert(connection, message.topic(), letter) && !isStored(connection, message)) {
        String topic = message.topic().substring(0, Math.min(message.topic().length(), 240));
        insert(connection, "%s~%08x".formatted(topic, Arrays.hashCode(message.value())), letter);
      }
    }
  }

  /** Deletes this writer's letters, in the caller's transaction. */
  public void clear(Connection connection) throws SQLException {
    Sql.execute(connection, "DELETE FROM " + table.sql() + " WHERE writer = ?", writer);
  }

  /** Returns false if the table already has a letter for this topic, partition and offset. */
  private boolean insert(Connection connection, String topic, DeadLetter letter)
      throws SQLException {
    Message message = letter.message();
    @Nullable Object[] values = {
      writer,
      topic,
      message.partition(),
      message.offset(),
      message.value(),
      letter.reason(),
      message.key()
    };
    String insert = "INSERT INTO " + table.sql() + " (" + Sql.quote(COLUMNS);
    try {
      try {
        Sql.executeOnServer(connection, insert + ", " + KEY + ") VALUES (?,?,?,?,?,?,?)", values);
      } catch (SQLException e) {
        if (e.getErrorCode() != MysqlErrorNumbers.ER_BAD_FIELD_ERROR) {
          throw e;
        }
        Sql.executeOnServer(
            connection, insert + ") VALUES (?,?,?,?,?,?)", Arrays.copyOf(values, COLUMNS.size()));
      }
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw e;
      }
      return false;
    }
  }

  /**
   * Whether the letter at the message's offset holds this same message. An account that may not
   * read the letter has to guess: it is the same message if the job can write a letter again.
   */
  private boolean isStored(Connection connection, Message message) throws SQLException {
    try {
      return Sql.query(
              connection,
              "SELECT message FROM "
                  + table.sql()
                  + " WHERE writer = ? AND topic = ? AND kafka_partition = ? AND kafka_offset = ?",
              row -> Arrays.equals(row.getBytes(1), message.value()),
              writer,
              message.topic(),
              message.partition(),
              message.offset())
          .contains(true);
    } catch (SQLException e) {
      if (!Privilege.isDenied(e)) {
        throw e;
      }
      return replays;
    }
  }

  /**
   * This must neither wait nor refuse. A prepared XA transaction may hold a lock on the table, and
   * only the job that is now starting can commit that transaction.
   */
  private void addKeyColumn(Connection connection) throws SQLException {
    String alter = "ALTER TABLE %s ADD %s LONGBLOB".formatted(table.sql(), KEY);
    Sql.execute(connection, "SET @usual_wait = @@lock_wait_timeout, lock_wait_timeout = 1");
    try {
      Sql.execute(connection, alter);
    } catch (SQLException e) {
      if (Privilege.isDenied(e) || e.getErrorCode() == MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT) {
        Progress.say("Dead letters keep no message key until you run: " + alter + ";");
      } else if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_FIELDNAME) {
        throw e;
      }
    }
    Sql.execute(connection, "SET lock_wait_timeout = @usual_wait");
  }
}
