package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.common.write.RowLetters;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.Target;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Ends a planned INSERT in {@link MySqlSink}. Flink also calls this for EXPLAIN, so it only checks:
 * the bookkeeping tables are created by the running job.
 *
 * @param name is asked once for each sink in the job
 */
@Internal
public record ExactlyOnceProvider(
    InsertTarget target,
    boolean deletes,
    Supplier<String> name,
    Optional<Integer> writers,
    boolean inScript)
    implements DataStreamSinkProvider {

  @Override
  public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> rows) {
    SinkBuilder<RowData> sink = builder(target, name.get(), deletes);
    DataStreamSink<RowData> end =
        (inScript ? sink.inScript() : sink)
            .check(rows.getExecutionEnvironment().getConfiguration())
            .wire(rows);
    writers.ifPresent(end::setParallelism);
    return end;
  }

  /** Rows for a table with a key are changes. Any others are appended. */
  static SinkBuilder<RowData> builder(InsertTarget target, String name, boolean deletes) {
    Target table = new Target(target.mysql(), target.table(), target.columns());
    SinkBuilder<RowData> sink =
        MySqlSink.builder(name, table, new Mapping(target)).withSqlValues().namedByOption();
    return target.key().isEmpty()
        ? sink
        : sink.changes(target.keyNames(), deletes ? InsertTarget::isDelete : null);
  }

  @Override
  public Optional<Integer> getParallelism() {
    return writers;
  }

  record Mapping(InsertTarget target) implements RowMapping<RowData> {
    @Override
    public @Nullable Object[] map(RowData row) throws BadRecord {
      return target.values(row);
    }

    /** The row in the form that {@code bin/run sql replay} reads. */
    @Override
    public String describe(RowData row) {
      Object[] values = target.written().stream().map(i -> value(row, i)).toArray();
      return RowLetters.json(Column.names(target.columns()), values);
    }

    /** A time that its zone lacks keeps the zone's name, so MySQL rejects it until it is edited. */
    private @Nullable Object value(RowData row, int position) {
      ColumnMapping field = target.fields().columns().get(position);
      try {
        return field.fromFlink(row, position);
      } catch (BadRecord noSuchTime) {
        Object time = RowData.createFieldGetter(field.type(), position).getFieldOrNull(row);
        return "in " + field.zone() + " " + time;
      }
    }
  }
}
