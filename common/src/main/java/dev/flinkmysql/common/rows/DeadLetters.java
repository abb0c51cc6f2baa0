package dev.flinkmysql.common.rows;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * One writer's share of the {@code dead_letters} table.
 *
 * @param writer tells this job's letters from those of another job that reads the same topic
 */
public record DeadLetters(TableName table, String writer) implements Serializable {
  private static final long MIN_PACKET = 16 << 20;
  private static final List<String> COLUMNS =
      List.of("writer", "topic", "kafka_partition", "kafka_offset", "message", "reason");

  /** No second unique key: checking one locks gaps, where a prepared transaction may stand. */
  private static final String DEFINITION =
      """
      (writer VARCHAR(255) NOT NULL,
       topic VARCHAR(255) NOT NULL,
       kafka_partition INT NOT NULL,
       kafka_offset BIGINT NOT NULL,
       message LONGBLOB,
       reason VARCHAR(%s) COLLATE utf8mb4_0900_ai_ci NOT NULL,
       created_at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
       PRIMARY KEY (writer, topic, kafka_partition, kafka_offset)
      ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin
      """
          .formatted(DeadLetter.MAX_REASON);

  /** Creates the table beside the target if it is missing, and refuses one that cannot be used. */
  public static DeadLetters beside(Connection connection, TableName target, String writer)
      throws SQLException {
    Table table = Privilege.createIfMissing(connection, target.sibling("dead_letters"), DEFINITION);
    table.requireInnoDb();
    if (COLUMNS.stream().anyMatch(name -> table.column(name).isEmpty())) {
      throw new Refusal(
          "%s is not this job's table: it needs the columns %s.%nRename it, and the job creates its own."
              .formatted(table.name(), String.join(", ", COLUMNS)));
    }
    Privilege.require(connection, table, Privilege.INSERT);
    if (Sql.query(connection, "SELECT @@max_allowed_packet", row -> row.getLong(1)).get(0)
        < MIN_PACKET) {
      throw new Refusal(
          "max_allowed_packet is too small for the largest message. Run:%n  SET PERSIST max_allowed_packet = %s;"
              .formatted(MIN_PACKET));
    }
    return new DeadLetters(table.name(), writer);
  }

  /** Writes in the caller's transaction. A letter that is already there stays as it is. */
  public void write(Connection connection, List<DeadLetter> letters) throws SQLException {
    String insert =
        "INSERT INTO %s (%s) VALUES (?, ?, ?, ?, ?, ?)".formatted(table.sql(), Sql.quote(COLUMNS));
    for (DeadLetter letter : letters) {
      Message message = letter.message();
      try {
        Sql.execute(
            connection,
            insert,
            writer,
            message.topic(),
            message.partition(),
            message.offset(),
            message.value(),
            letter.reason());
      } catch (SQLException e) {
        if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
          throw e;
        }
      }
    }
  }
}
