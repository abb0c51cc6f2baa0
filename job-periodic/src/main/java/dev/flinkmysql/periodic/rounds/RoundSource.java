package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.periodic.tables.Servers;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.OutputTypeConfigurable;
import org.jspecify.annotations.Nullable;

/**
 * Reads tables round after round. Rounds are event time: every record's timestamp is its attempt's
 * number, and a watermark of that number says that the attempt has been read to its end. When a
 * round counts as done depends on the sink: see {@link RoundDriver}.
 */
@Internal
public final class RoundSource<T> implements Source<T, Chunk, Position>, OutputTypeConfigurable<T> {
  private static final long serialVersionUID = 1L;

  final String submission = UUID.randomUUID().toString();
  final Servers servers;
  final Schedule schedule;
  final RoundWork<T> work;
  private final Class<T> type;
  @Nullable RoundLog log;
  private transient @Nullable RoundStatus status;
  private transient Runnable planCheck = () -> {};

  public RoundSource(Servers servers, Schedule schedule, RoundWork<T> work, Class<T> type) {
    this.servers = servers;
    this.schedule = schedule;
    this.work = work;
    this.type = type;
  }

  /**
   * Makes each round wait for a sink that reports in this log. Call it before the job is submitted.
   * The mirror needs a log.
   */
  public RoundSource<T> reportedIn(RoundLog log) {
    this.log = log;
    return this;
  }

  /** Runs this check before the job is submitted, when the program has added all its operators. */
  public RoundSource<T> checkedBy(Runnable planCheck) {
    this.planCheck = planCheck;
    return this;
  }

  /** Flink calls this while it builds the job's graph, whichever way the job is started. */
  @Override
  public void setOutputType(TypeInformation<T> unused, ExecutionConfig config) {
    planCheck.run();
  }

  public DataStream<T> addTo(StreamExecutionEnvironment env) {
    if (env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE) == RuntimeExecutionMode.BATCH) {
      throw new Refusal("Rounds need streaming mode. For a single pass, use --rounds 1.");
    }
    // A checkpoint expires while a sink replaces a large table. The round must go on all the same.
    FlinkDefaults.apply(
        env, new Configuration().set(CheckpointingOptions.TOLERABLE_FAILURE_NUMBER, 1_000));
    return env.fromSource(
            this,
            WatermarkStrategy.noWatermarks(),
            "rounds of " + servers.source().mysql(),
            TypeInformation.of(type))
        .uid("rounds");
  }

  /** All enumerators that one JobManager creates for this source share the status. */
  synchronized RoundStatus status() {
    if (status == null) {
      status = new RoundStatus();
    }
    return status;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SplitEnumerator<Chunk, Position> createEnumerator(SplitEnumeratorContext<Chunk> context) {
    return new RoundEnumerator(this, context, new Position(submission, 1, 0, 0, 0));
  }

  @Override
  public SplitEnumerator<Chunk, Position> restoreEnumerator(
      SplitEnumeratorContext<Chunk> context, Position checkpoint) {
    return new RoundEnumerator(this, context, checkpoint.restoredBy(submission));
  }

  @Override
  public SourceReader<T, Chunk> createReader(SourceReaderContext context) {
    return new RoundReader<>(this, context);
  }

  @Override
  public SimpleVersionedSerializer<Chunk> getSplitSerializer() {
    return RoundFormats.CHUNK;
  }

  @Override
  public SimpleVersionedSerializer<Position> getEnumeratorCheckpointSerializer() {
    return RoundFormats.POSITION;
  }
}
