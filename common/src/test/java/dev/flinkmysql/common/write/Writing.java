package dev.flinkmysql.common.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A table {@code t}, and a job's connection that writes JSON messages to it. */
public final class Writing implements AutoCloseable {
  private final Database db;
  private final Connection connection;
  private final TableWriter writer;
  private final List<String> columns;

  public Writing(Database db, String columns) throws SQLException {
    this(db, columns, "");
  }

  public Writing(Database db, String definition, String urlOptions) throws SQLException {
    this.db = db;
    db.grant("CREATE, INSERT").execute("CREATE TABLE t (" + definition + ")");
    connection = MySql.of(db.url() + urlOptions, db.username(), db.password()).connect();
    Table table = Table.require(connection, new TableName(db.name(), "t"));
    DeadLetters letters = DeadLetters.beside(connection, table.name(), "test");
    columns = Column.names(table.columns().stream().filter(c -> !c.generated()).toList());
    writer = TableWriter.appending(table, ValueRule.JAVA).withDeadLetters(letters);
  }

  /** Writes one batch, in which a message's offset is its position. Returns all dead letters. */
  public List<DeadLetter> write(List<String> messages) throws SQLException {
    Batch batch = new Batch(columns, new ArrayList<>(), new ArrayList<>());
    for (int offset = 0; offset < messages.size(); offset++) {
      Message message = new Message("topic", 0, offset, messages.get(offset).getBytes(UTF_8));
      try {
        batch.rows().add(toRow(message));
      } catch (BadRecord bad) {
        batch.letters().add(new DeadLetter(message, bad.reason()));
      }
    }
    writer.write(connection, batch);
    return db
        .query("SELECT CONCAT(kafka_offset, ' ', reason) FROM dead_letters ORDER BY kafka_offset")
        .column()
        .stream()
        .map(letter -> letter.split(" ", 2))
        .map(
            parts ->
                new DeadLetter(new Message("topic", 0, Long.parseLong(parts[0]), null), parts[1]))
        .toList();
  }

  private InputRow toRow(Message message) throws BadRecord {
    JsonObject json = JsonObject.parse(message.value()).orElseThrow();
    List<Object> values = new ArrayList<>();
    for (String column : columns) {
      values.add(Objects.requireNonNullElse(json.get(column), Literals.DEFAULT));
    }
    return new InputRow(false, values.toArray(), message);
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
