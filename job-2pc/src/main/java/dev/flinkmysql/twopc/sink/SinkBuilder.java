package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicSource;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.bookkeeping.BookkeepingTable;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/** Sets up the sink, and checks all that it needs before the job is submitted. */
public final class SinkBuilder<T> {
  /** The id of a sink's writer is this, and then the sink's name. */
  @Internal public static final String ID_PREFIX = "mysql-sink ";

  private final SinkId sink;
  private final Target target;
  private final RowMapping<T> mapping;
  private @Nullable SerializableFunction<T, Message> origin;
  private @Nullable Bookmark bookmark;
  private @Nullable Upsert upsert;
  private List<String> key = List.of();
  private @Nullable SerializableFunction<T, Boolean> isDelete;
  private ValueRule rule = ValueRule.JAVA;
  private RecoveryErrors.@Nullable Program program;
  private boolean alwaysWriteAhead = true;

  SinkBuilder(String name, Target target, RowMapping<T> mapping) {
    this.sink = new SinkId(name, target.table().name().database());
    this.target = target;
    this.mapping = mapping;
  }

  /**
   * Says which message a record's dead letter keeps. No two records may give the same topic,
   * partition and offset. Without it, a dead letter holds the record as text or its values as JSON.
   */
  public SinkBuilder<T> origin(SerializableFunction<T, Message> origin) {
    this.origin = origin;
    return this;
  }

  /**
   * Commits the topic's positions with the rows, so that the job can go on without Flink's state.
   * The source must be a KafkaTopic that starts at the bookmark. Only map and filter may follow it,
   * and anything else is refused: a shuffle would mix up a partition's order, and the state of a
   * window would not be in MySQL.
   */
  public SinkBuilder<T> positions(Bookmark bookmark, SerializableFunction<T, Message> origin) {
    this.bookmark = bookmark;
    return origin(origin);
  }

  /** Updates the stored row that has a record's key. With null, that record is a dead letter. */
  public SinkBuilder<T> upsert(@Nullable Upsert upsert) {
    this.upsert = upsert;
    return this;
  }

  /**
   * Takes a changelog: each record replaces or deletes the row with its key. Changes of one key are
   * applied in the order in which one subtask gets them, so partition the stream by the key.
   *
   * @param key the columns of a unique key. A delete needs values only for these.
   * @param isDelete null if there are only upserts
   */
  public SinkBuilder<T> changes(
      List<String> key, @Nullable SerializableFunction<T, Boolean> isDelete) {
    this.key = target.requireUniqueKey(key);
    this.isDelete = isDelete;
    return this;
  }

  /** The mapping gives the values of Flink SQL, and ALICE and alice are two keys. */
  @Internal
  public SinkBuilder<T> withSqlValues() {
    rule = ValueRule.SQL;
    return this;
  }

  /** Says that the program has the option {@code sink.name}, which a stop may then suggest. */
  @Internal
  public SinkBuilder<T> namedByOption() {
    program = RecoveryErrors.Program.HAS_SINK_NAME;
    return this;
  }

  /** Says that the program is job-sql, which also has {@code --rebuild}. */
  @Internal
  public SinkBuilder<T> inScript() {
    program = RecoveryErrors.Program.SCRIPT;
    return this;
  }

  /** True by default. With false, the sink uses XA where that is safe for the table. */
  public SinkBuilder<T> alwaysWriteAhead(boolean always) {
    this.alwaysWriteAhead = always;
    return this;
  }

  /** Checks, creates the bookkeeping tables that are missing, and ends the stream in the sink. */
  public DataStreamSink<T> attachTo(DataStream<T> records) {
    ReadableConfig flink = records.getExecutionEnvironment().getConfiguration();
    TopicSource<?> source = bookmark == null ? null : StraightPath.require(records);
    check(flink).createTables();
    if (Requirements.startsWithoutState(flink)) {
      requireKnownStart(flink, source);
    }
    Progress.say(
        "Sink '%s' writes %s %s."
            .formatted(
                sink.name(),
                target.table().name(),
                alwaysWriteAhead
                    ? "by write-ahead"
                    : reasonAgainstXa()
                        .map(reason -> "by write-ahead, because " + reason)
                        .orElse("by XA, because its rows can share no unique key")));
    return bookmark == null ? wire(records) : StraightPath.keep(wire(records));
  }

  /** Refuses unfit settings, an unfit server and missing privileges. It creates nothing. */
  @Internal
  public SinkBuilder<T> check(ReadableConfig flink) {
    Refusal.Causes causes = Refusal.collect();
    causes.check(() -> Requirements.checkpoints(flink));
    causes.check(this::writer);
    boolean xa = protocol() == Protocol.Kind.XA;
    target
        .mysql()
        .check(
            connection -> {
              causes.check(() -> Requirements.server(connection));
              causes.check(() -> Requirements.privileges(connection, target.table(), privileges()));
              if (origin != null) {
                causes.check(() -> DeadLetters.requirePacket(connection));
              }
              if (xa) {
                causes.check(() -> Requirements.xa(connection));
              }
              return true;
            });
    causes.throwIfAny();
    return this;
  }

  /** Creates the bookkeeping tables that are missing, and refuses those that cannot be used. */
  @Internal
  public SinkBuilder<T> createTables() {
    target
        .mysql()
        .check(
            connection -> {
              destination().createTables(connection);
              for (BookkeepingTable table : SinkPlan.tables(sink, bookmark != null)) {
                table.create(connection);
              }
              return true;
            });
    return this;
  }

  /** Only ends the stream in the sink. Its tasks create the tables that they find missing. */
  @Internal
  public DataStreamSink<T> wire(DataStream<T> records) {
    long epoch = new SinkHistory(target.mysql(), sink).newestEpoch();
    RecoveryErrors errors = errors(records.getExecutionEnvironment().getConfiguration());
    SinkPlan plan = new SinkPlan(errors, target, protocol(), destination(), bookmark, epoch);
    DataStreamSink<T> end =
        records
            .sinkTo(new MySqlSink<>(plan, format()))
            .name("MySQL " + target.table().name())
            .uid(ID_PREFIX + sink.name());
    boolean inOrder = !key.isEmpty() || upsert != null || bookmark != null;
    if (!key.isEmpty()
        && !target.table().furtherKeys(key, Column.names(target.columns())).isEmpty()) {
      // A unique value could pass between the rows of two subtasks.
      end.setParallelism(1);
    } else if (inOrder && !(records instanceof KeyedStream)) {
      // At any other parallelism, Flink would deal the records out in turn.
      Transformation<T> input = records.getTransformation();
      end.getTransformation()
          .setParallelism(input.getParallelism(), input.isParallelismConfigured());
    }
    return end;
  }

  private void requireKnownStart(ReadableConfig flink, @Nullable TopicSource<?> source) {
    if (bookmark == null || source == null) {
      if (new SinkHistory(target.mysql(), sink).holdsCommits()) {
        throw new Refusal(errors(flink).alreadyWritten());
      }
    } else if (bookmark.whyStateIsNeeded() != null) {
      throw new Refusal(bookmark.whyStateIsNeeded());
    } else if (!bookmark.stored().isEmpty() && !source.startsAt(bookmark.start())) {
      throw new Refusal(
          "The source of sink '%s' does not start at the sink's positions, so rows would be lost or written twice. Read the topic with read(env, bookmark.start())."
              .formatted(sink.name()));
    }
  }

  private RecoveryErrors errors(ReadableConfig flink) {
    RecoveryErrors.Program unnamed =
        Job.offersForget(flink) ? RecoveryErrors.Program.HAS_FORGET : RecoveryErrors.Program.PLAIN;
    return new RecoveryErrors(sink, bookmark != null, program == null ? unnamed : program);
  }

  /**
   * A change replaces the earlier ones of its key, unless it depends on the stored row. A sink with
   * positions keeps them all, because each batch must hold all that comes before its positions.
   */
  private RecordFormat<T> format() {
    boolean merges = bookmark == null && ReplaceRow.ALWAYS.equals(writer().onDuplicate());
    List<Column> columns = mapping instanceof MessageMapping ? List.of() : target.columns();
    return new RecordFormat<>(mapping, columns, origin, merges ? key : List.of(), isDelete);
  }

  private Destination destination() {
    List<String> required = bookmark == null ? null : bookmark.requiredColumns();
    return new Destination(
        writer(),
        mapping instanceof MessageMapping messages ? messages : null,
        required == null ? target.requiredColumnNames() : required,
        bookmark == null
            ? "start the job again"
            : "stop the job and run: " + new Positions(sink).statementThatAcceptsColumns());
  }

  private TableWriter writer() {
    if (!key.isEmpty()) {
      ReplaceRow update =
          upsert == null || upsert.equals(Upsert.LAST_WRITE_WINS)
              ? ReplaceRow.ALWAYS
              : upsert.on(target);
      return TableWriter.changing(target.table(), rule, key, update);
    }
    TableWriter rows =
        upsert == null
            ? TableWriter.appending(target.table(), rule)
            : TableWriter.upserting(target.table(), rule, upsert.on(target));
    return rows.withDeadLetters(new DeadLetters(sink.deadLetters(), sink.name()));
  }

  private Privilege[] privileges() {
    // SQL's planner knows better whether a changelog has deletes.
    if (isDelete != null && rule == ValueRule.JAVA) {
      return Privilege.values();
    }
    return upsert == null && key.isEmpty()
        ? new Privilege[] {Privilege.INSERT}
        : new Privilege[] {Privilege.INSERT, Privilege.SELECT, Privilege.UPDATE};
  }

  private Protocol.Kind protocol() {
    return alwaysWriteAhead || reasonAgainstXa().isPresent()
        ? Protocol.Kind.WRITE_AHEAD
        : Protocol.Kind.XA;
  }

  /**
   * A second write of a key would wait for the prepared branch that holds the first, on the very
   * thread that has to commit that branch. So would a write that queues behind someone's update of
   * a parent row, on which that branch holds a shared lock.
   */
  private Optional<String> reasonAgainstXa() {
    if (origin != null && bookmark == null) {
      return Optional.of("XA would keep dead letters locked that a restart writes again");
    }
    if (!target.mysql().check(target.table()::parents).isEmpty()) {
      return Optional.of("XA would keep the parent rows of its foreign key locked");
    }
    return target.keysThatCanCollide().stream()
        .findFirst()
        .map(
            unique -> "two rows could share the key (" + String.join(", ", unique.columns()) + ")");
  }
}
