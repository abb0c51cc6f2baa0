package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.state.CatchUp;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.twopc.connector.RebuildWriter;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.runtime.partitioner.GlobalPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Either;
import org.apache.flink.util.OutputTag;

/**
 * Stands before a sink's writer in a job that rebuilds its target. All rows before the job's first
 * barrier go to a {@link RebuildWriter}, which commits at that barrier. All later rows go to the
 * sink. The sources send no barrier until they have caught up: see {@link CatchUp}.
 *
 * <p>The first checkpoint cannot complete before the new rows are committed, and the sink commits
 * nothing before that checkpoint is complete. So a job with a checkpoint of its own has finished
 * its rebuild, and a job without one starts it again.
 */
@Internal
public final class Handover extends Wrapper {
  private static final long serialVersionUID = 1L;

  /** A record is a row, or else says that this attempt rebuilds, as there may be no row at all. */
  private final OutputTag<Either<RowData, Boolean>> tag;

  private final long startedFrom;
  private final transient Output<?> output;
  private boolean diverts;

  private Handover(
      StreamOperator<RowData> writer, OutputTag<Either<RowData, Boolean>> tag, long startedFrom) {
    super(writer);
    this.tag = tag;
    this.startedFrom = startedFrom;
    output = (Output<?>) PrivateField.of(stock, "output");
  }

  /**
   * Puts a handover before the writer, and adds the operator that gets its diverted rows.
   *
   * @param startedFrom the id of the checkpoint from which the job's other INSERTs go on, or 0
   */
  @SuppressWarnings("unchecked")
  public static void install(
      StreamGraph graph,
      StreamNode writer,
      TypeInformation<RowData> rows,
      RebuildWriter target,
      long startedFrom) {
    var tag = new OutputTag<>("rebuild", Types.EITHER(rows, Types.BOOLEAN));
    writer.setOperatorFactory(
        new Wrapper.Factory(
            (StreamOperatorFactory<RowData>) writer.getOperatorFactory(),
            stock -> new Handover(stock, tag, startedFrom)));
    String name = "Rebuild " + target.table();
    StreamNode end =
        Branches.add(graph, writer, tag, new GlobalPartitioner<>(), new End(target), name);
    end.setParallelism(1);
    end.setMaxParallelism(1);
    graph.setTransformationUID(end.getId(), "rebuild " + writer.getTransformationUID());
  }

  /** The writer always has state, so Flink tells its task which checkpoint it restores. */
  @Override
  public void open() throws Exception {
    super.open();
    var states = stock.getContainingTask().getEnvironment().getTaskStateManager();
    diverts = states.getRestoreCheckpointId().orElse(0L) <= startedFrom;
    if (diverts) {
      output.collect(tag, new StreamRecord<>(Either.Right(true)));
    }
  }

  @Override
  protected void row(int input, StreamRecord<RowData> record) throws Exception {
    if (diverts) {
      output.collect(tag, new StreamRecord<>(Either.Left(record.getValue())));
    } else {
      super.row(input, record);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    diverts = false;
    super.prepareSnapshotPreBarrier(checkpoint);
  }

  /** The one subtask that gets the diverted rows of all writers. */
  private static final class End extends AbstractStreamOperator<Void>
      implements OneInputStreamOperator<Either<RowData, Boolean>, Void> {
    private static final long serialVersionUID = 1L;

    private final RebuildWriter target;
    private boolean rebuilds;

    private End(RebuildWriter target) {
      this.target = target;
    }

    @Override
    public void processElement(StreamRecord<Either<RowData, Boolean>> record) {
      if (!rebuilds) {
        rebuilds = true;
        target.open(getMetricGroup().counter("retries"));
      }
      if (record.getValue().isLeft()) {
        target.add(record.getValue().left());
      }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
      if (rebuilds) {
        Replacement.Counts counts = target.commit(checkpoint);
        rebuilds = false;
        target.close();
        Progress.say(
            String.format(
                Locale.ROOT,
                "%s is rebuilt, and has %,d rows: %,d written, %,d deleted.",
                target.table(),
                counts.rows(),
                counts.written(),
                counts.deleted()));
      }
    }

    @Override
    public void close() throws Exception {
      target.close();
      super.close();
    }
  }
}
