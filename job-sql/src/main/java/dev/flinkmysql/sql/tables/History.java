package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.state.CatchUp;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.operators.HistoryUnions;
import dev.flinkmysql.sql.usage.Rereadable;
import dev.flinkmysql.sql.usage.Usage;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;

/**
 * A MySQL table as a stream reads it: once, in the order of its key, with the last key in each
 * checkpoint. The source never finishes, because Flink cannot restore an edited job in which a
 * finished operator has new neighbours. It has no state but that of its one reader.
 *
 * @param conditions the filters that MySQL applies
 * @param rebuilds whether the job is a rebuild, which is known only after planning
 */
record History(MySql mysql, TableMapping fields, List<String> conditions, AtomicBoolean rebuilds)
    implements Source<RowData, HistoryPosition, Boolean>, Rereadable {

  static History of(MySql mysql, Table table, TableMapping fields, List<String> conditions) {
    if (key(table).isEmpty()) {
      throw new Refusal(
          """
          A stream reads %s in the order of its key, to go on after a restart. Give it a primary key on whole columns, or copy its rows to a table that has one.
          %s"""
              .formatted(table.name(), HistoryUnions.TO_JOIN));
    }
    return new History(mysql, fields, List.copyOf(conditions), new AtomicBoolean());
  }

  /** An index on a prefix does not hold the rows in the order of their whole values. */
  static Optional<TableKey> key(Table table) {
    return TableKey.find(table).filter(key -> key.index().plain());
  }

  DataStream<RowData> addTo(
      StreamExecutionEnvironment env, TypeInformation<RowData> type, Usage usage) {
    // The id of the state follows from this name. It lacks the database, so that a copy fits too.
    String name = HistoryUnions.SOURCE + fields.table().name();
    var source = env.fromSource(this, WatermarkStrategy.noWatermarks(), name, type);
    usage.noteRereadable(source.getId(), this);
    return source
        .forceNonParallel()
        // What follows a union has the parallelism of its first input, which must not be 1.
        .rebalance()
        .map(row -> row, type);
  }

  @Override
  public void prepareRebuild(boolean usesWatermarks) {
    rebuilds.set(true);
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<RowData, HistoryPosition> createReader(SourceReaderContext context) {
    return new HistoryReader(this, context);
  }

  @Override
  public SplitEnumerator<HistoryPosition, Boolean> createEnumerator(
      SplitEnumeratorContext<HistoryPosition> context) {
    return new HistoryEnumerator(new CatchUp(rebuilds.get(), 1));
  }

  @Override
  public SplitEnumerator<HistoryPosition, Boolean> restoreEnumerator(
      SplitEnumeratorContext<HistoryPosition> context, Boolean unused) {
    return new HistoryEnumerator(new CatchUp(false, 1));
  }

  @Override
  public SimpleVersionedSerializer<HistoryPosition> getSplitSerializer() {
    return HistoryPosition.FORMAT;
  }

  @Override
  public SimpleVersionedSerializer<Boolean> getEnumeratorCheckpointSerializer() {
    return new VersionedFormat<>(
        1, (state, out) -> out.writeBoolean(state), (version, in) -> in.readBoolean());
  }
}
