package dev.flinkmysql.sql.tables;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.common.write.ReplacingWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * INSERT OVERWRITE: one subtask streams the result into a {@link ReplacingWriter}, and commits that
 * at the end of the input. It is an operator, as a sink cannot report its counts with the job's
 * result.
 */
@Internal
public final class Overwrite extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<RowData, Void>, BoundedOneInput {
  private static final long serialVersionUID = 1L;
  private static final String REPORT = "overwrite ";

  private final InsertTarget target;
  private final SliceChoice choice;
  private transient ReplacingWriter writer;

  @SuppressWarnings("NullAway.Init") // Flink calls open first.
  private Overwrite(InsertTarget target, SliceChoice choice) {
    this.target = target;
    this.choice = choice;
  }

  /** A line for each overwrite of a job that has ended. */
  public static List<String> reports(JobExecutionResult job) {
    return job.getAllAccumulatorResults().entrySet().stream()
        .filter(accumulator -> accumulator.getKey().startsWith(REPORT))
        .flatMap(accumulator -> ((List<?>) accumulator.getValue()).stream().map(String::valueOf))
        .sorted()
        .toList();
  }

  static DataStreamSinkProvider provider(InsertTarget target, SliceChoice choice) {
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> in) {
        return in.transform(
                "Overwrite " + target.table().name(), Types.VOID, new Overwrite(target, choice))
            .forceNonParallel()
            .sinkTo(new DiscardingSink<>())
            .setParallelism(1);
      }

      @Override
      public Optional<Integer> getParallelism() {
        return Optional.of(1);
      }
    };
  }

  @Override
  public void open() {
    writer =
        new ReplacingWriter(
            target.mysql(),
            getMetricGroup().counter("retries"),
            target.table().name(),
            Column.names(target.columns()),
            ValueRule.SQL::convert);
  }

  @Override
  public void processElement(StreamRecord<RowData> record) {
    try {
      @Nullable Object[] values = target.values(record.getValue());
      choice.given().forEach((position, value) -> values[position] = value);
      writer.add(values);
    } catch (BadRecord bad) {
      throw writer.rejected(bad.reason());
    }
  }

  @Override
  public void endInput() {
    Replacement.Counts counts = writer.commit((connection, staged) -> apply(staged));
    ListAccumulator<String> report = new ListAccumulator<>();
    report.add(
        String.format(
            Locale.ROOT,
            "%s%s: %,d written, %,d deleted",
            target.table().name(),
            choice.clause().isEmpty() ? "" : " (" + choice.clause() + ")",
            counts.written(),
            counts.deleted()));
    getRuntimeContext().addAccumulator(REPORT + getOperatorID(), report);
  }

  private Replacement.Counts apply(Replacement staged) throws SQLException {
    try {
      return staged.apply(choice.slices());
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY
          || choice.slices().columns().isEmpty()) {
        throw e;
      }
      throw new SQLException(
          e.getMessage()
              + ". If a row of another slice has that key, replace both slices in one INSERT, or add the slice's columns to the key",
          e.getSQLState(),
          MysqlErrorNumbers.ER_DUP_KEY);
    }
  }

  @Override
  public void close() throws Exception {
    // Flink also closes an operator that it has not opened.
    if (writer != null) {
      writer.close();
    }
    super.close();
  }
}
