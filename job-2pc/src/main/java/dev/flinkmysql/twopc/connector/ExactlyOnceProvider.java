package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.Target;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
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
    InsertTarget target, boolean deletes, Supplier<String> name, Optional<Integer> writers)
    implements DataStreamSinkProvider {

  @Override
  public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> rows) {
    DataStreamSink<RowData> end =
        builder(target, name.get(), deletes)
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

  private record Mapping(InsertTarget target) implements RowMapping<RowData> {
    @Override
    public @Nullable Object[] map(RowData row) throws BadRecord {
      return target.values(row);
    }

    /** Flink's binary rows print as addresses. */
    @Override
    public String describe(RowData row) {
      List<ColumnMapping> fields = target.fields().columns();
      StringJoiner text = new StringJoiner(", ");
      for (int i : target.written()) {
        ColumnMapping field = fields.get(i);
        Object value = RowData.createFieldGetter(field.type().copy(true), i).getFieldOrNull(row);
        text.add(
            field.column().name()
                + "="
                + (value instanceof byte[] raw ? HexFormat.of().formatHex(raw) : value));
      }
      return text.toString();
    }
  }
}
