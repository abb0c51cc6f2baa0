package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.rows.BatchInsert;
import dev.flinkmysql.common.rows.DeadLetters;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/** Chooses the protocol, and checks all that the sink needs before the job is submitted. */
public final class SinkBuilder<T> {
  private final SinkId sink;
  private final Target target;
  private final RowMapping<T> mapping;
  private @Nullable SerializableFunction<T, Message> origin;
  private @Nullable Upsert upsert;
  private boolean alwaysWriteAhead;

  SinkBuilder(String name, Target target, RowMapping<T> mapping) {
    this.sink = new SinkId(name, target.table().name().database());
    this.target = target;
    this.mapping = mapping;
  }

  /**
   * Says which message a record's dead letter keeps. No two records may give the same topic,
   * partition and offset. Without it, a dead letter holds the record or its values as text.
   */
  public SinkBuilder<T> origin(SerializableFunction<T, Message> origin) {
    this.origin = origin;
    return this;
  }

  /** Updates the stored row that has a record's key. With null, that record is a dead letter. */
  public SinkBuilder<T> upsert(@Nullable Upsert upsert) {
    this.upsert = upsert;
    return this;
  }

  /** For a server that is not fit for XA, or a table whose triggers update shared rows. */
  public SinkBuilder<T> alwaysWriteAhead(boolean always) {
    this.alwaysWriteAhead = always;
    return this;
  }

  /** Creates the bookkeeping tables if they are missing, and ends the stream in the sink. */
  public DataStreamSink<T> attachTo(DataStream<T> records) {
    ReadableConfig flink = records.getExecutionEnvironment().getConfiguration();
    Requirements.checkpoints(flink);
    Plan plan = target.mysql().check(connection -> plan(connection, flink));
    return records
        .sinkTo(new MySqlSink<>(plan, mapping, origin))
        .name("MySQL " + target.table().name())
        .uid("mysql-sink " + sink.name());
  }

  private Plan plan(Connection connection, ReadableConfig flink) throws SQLException {
    Requirements.server(connection);
    List<String> updates = upsert == null ? List.of() : upsert.assignments(target);
    Table table = target.table();
    if (upsert == null) {
      Privilege.require(connection, table, Privilege.INSERT);
    } else {
      Privilege.require(connection, table, Privilege.INSERT, Privilege.SELECT, Privilege.UPDATE);
    }
    Optional<String> againstXa = reasonAgainstXa(connection);
    if (againstXa.isEmpty()) {
      Requirements.xa(connection);
    }

    DeadLetters deadLetters = DeadLetters.beside(connection, table.name(), sink.name());
    Ledger ledger = new Ledger(sink);
    Fence fence = new Fence(sink);
    ledger.create(connection);
    fence.create(connection);
    new Staging(sink, target.columnNames()).create(connection);
    if (Requirements.startsWithoutState(flink) && !ledger.committed(connection).isEmpty()) {
      throw new Refusal(Failures.alreadyWritten(sink));
    }

    Progress.say(
        "Sink '%s' writes %s %s."
            .formatted(
                sink.name(),
                table.name(),
                againstXa
                    .map(reason -> "by write-ahead, because " + reason)
                    .orElse("by XA, because its rows can share no unique key")));
    return new Plan(
        sink,
        target.mysql(),
        againstXa.isEmpty() ? Protocol.XA : Protocol.WRITE_AHEAD,
        new BatchInsert(table.name(), target.columns(), updates, deadLetters),
        fence.newestEpoch(connection));
  }

  /**
   * A second write of a key would wait for the prepared branch that holds the first, on the very
   * thread that has to commit that branch. So would a write that queues behind someone's update of
   * a parent row, on which that branch holds a shared lock.
   */
  private Optional<String> reasonAgainstXa(Connection connection) throws SQLException {
    if (alwaysWriteAhead) {
      return Optional.of("that was asked for");
    }
    if (target.hasForeignKey(connection)) {
      return Optional.of("XA would keep the parent rows of its foreign key locked");
    }
    return target.keysThatCanCollide().stream()
        .findFirst()
        .map(key -> "two rows could share the key (" + String.join(", ", key.columns()) + ")");
  }
}
