package dev.flinkmysql.common.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A table {@code t}, and a job's connection that writes JSON messages to it. */
final class Writing implements AutoCloseable {
  private final Connection connection;
  private final BatchInsert insert;

  Writing(Database db, String columns) throws SQLException {
    this(db, columns, "");
  }

  Writing(Database db, String columns, String urlOptions) throws SQLException {
    db.grant("CREATE, INSERT").execute("CREATE TABLE t (" + columns + ")");
    connection =
        BatchInsert.tuned(MySql.of(db.url() + urlOptions, db.username(), db.password())).connect();
    Table table = Table.require(connection, new TableName(db.name(), "t"));
    DeadLetters letters = DeadLetters.beside(connection, table.name(), "test");
    List<Column> written = table.columns().stream().filter(c -> !c.generated()).toList();
    insert = new BatchInsert(table.name(), written, List.of(), letters);
  }

  /** Writes one batch, in which a message's offset is its position. */
  List<DeadLetter> write(List<String> messages) throws SQLException {
    Batch batch = new Batch(messages.size());
    for (int offset = 0; offset < messages.size(); offset++) {
      Message message = new Message("topic", 0, offset, messages.get(offset).getBytes(UTF_8));
      try {
        batch.add(toRow(message));
      } catch (BadRecord bad) {
        batch.add(new DeadLetter(message, bad.reason()));
      }
    }
    return insert.write(connection, batch);
  }

  private Row toRow(Message message) throws BadRecord {
    JsonObject json = JsonObject.parse(message.value()).orElseThrow();
    List<Object> values = new ArrayList<>();
    for (Column column : insert.columns()) {
      Object value = Objects.requireNonNullElse(json.get(column.name()), Row.DEFAULT);
      values.add(ColumnValues.convert(column, value));
    }
    return new Row(values.toArray(), message);
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
