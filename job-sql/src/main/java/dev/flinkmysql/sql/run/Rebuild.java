package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.operators.Handover;
import dev.flinkmysql.sql.tables.JdbcInsertSink;
import dev.flinkmysql.sql.usage.Rereadable;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.table.data.RowData;

/**
 * One streaming INSERT that starts with no state, and replaces the rows of its targets once it has
 * caught up. {@link Handover} says how that works in the running job.
 *
 * @param isRemoved whether a sink is that of an INSERT which the script no longer has
 */
record Rebuild(StreamInsert.Wired wired, StreamGraph graph, Predicate<SinkCommits> isRemoved) {
  /** Ends a sentence of each refusal over state. */
  static final String ADVICE =
      "pass --rebuild, which computes the target again from the start of the input, and deletes its other rows.";

  /** The new rows are committed during a checkpoint, and a large table takes long. */
  private static final Duration FIRST_CHECKPOINT = Duration.ofHours(6);

  /** One step for each time that the script writes the table. */
  static Stream<Step> writers(List<Step> steps, Usage.Written table) {
    return steps.stream()
        .flatMap(
            step ->
                step.usage().written().stream()
                    .filter(other -> other.table().equals(table.table()))
                    .filter(other -> other.mysql().hosts().equals(table.mysql().hosts()))
                    .map(other -> step));
  }

  /** Refuses a rebuild that would lose rows. It changes nothing in MySQL. */
  void prepare(List<Step> steps) {
    Usage usage = wired.insert().usage();
    try {
      if (!usage.canRebuild()) {
        throw new Refusal(
            """
            --rebuild can replace only a MySQL table that is written exactly once.
            If the target is a MySQL table, remove its '%s'. Or empty it, and pass --fresh."""
                .formatted(JdbcInsertSink.DELIVERY_GUARANTEE.key()));
      }
      if (wired.groupsByTheClock()) {
        throw new Refusal(
            """
            This INSERT groups its rows by the clock, so a rebuild would count all old messages for now, and delete the earlier results.
            Group them by a time in the messages. Or keep the earlier results: give the target a new 'sink.name', and start the topic at 'latest-offset', without --rebuild.""");
      }
      usage.written().forEach(table -> requireOnlyWriter(steps, table));
      for (SinkCommits sink : usage.exactlyOnceSinks()) {
        sink.requireReplaceable();
        requireNoRival(sink.rivals().stream().filter(isRemoved.negate()).findFirst());
      }
      wired.sources().forEach(this::prepareSource);
    } catch (Refusal refusal) {
      throw wired.insert().refusal(String.valueOf(refusal.getMessage()));
    }
  }

  private void requireOnlyWriter(List<Step> steps, Usage.Written table) {
    if (wired.insert().usage().reads(table.table())) {
      throw new Refusal(
          "This INSERT looks rows up in its own target, so a rebuild would start from its old results. Copy the rows of %s to another table, and read that."
              .formatted(table.table()));
    }
    if (writers(steps, table).count() > 1) {
      throw new Refusal(
          "Another INSERT of this script writes %s too, and a rebuild would delete its rows. Make them one INSERT, with UNION ALL."
              .formatted(table.table()));
    }
  }

  private static void requireNoRival(Optional<SinkCommits> rival) {
    if (rival.isPresent()) {
      SinkCommits other = rival.get();
      throw new Refusal(
          """
          Another stream, '%s', writes %s too, and a rebuild would delete its rows.
          Give each stream a table of its own, or make them one INSERT, with UNION ALL. If that stream has ended for good, and its rows may go, run:
            %s;"""
              .formatted(
                  other.name(), other.target().table().name(), other.statementThatRetires()));
    }
  }

  private void prepareSource(StreamNode node) {
    StreamInsert insert = wired.insert();
    Optional<Rereadable> source = insert.usage().rereadable(node.getId());
    if (source.isPresent()) {
      source.get().prepareRebuild(insert.mending().usesWatermarks(graph, insert.sinks()));
    } else if (!node.getOperatorName().startsWith("Source: Values")) {
      throw new Refusal(
          "--rebuild can read only Kafka topics and MySQL tables again, and this INSERT has the %s. Empty the target, and pass --fresh."
              .formatted(OperatorIds.stable(node.getOperatorName())));
    }
  }

  /**
   * From now on the INSERT's old state cannot be restored, so call it just before the job starts.
   *
   * @param startedFrom the id of the checkpoint from which the job's other INSERTs go on, or 0
   */
  void begin(long startedFrom) {
    for (SinkCommits sink : wired.insert().usage().exactlyOnceSinks()) {
      sink.rivals().stream().filter(isRemoved).forEach(SinkCommits::retire);
      StreamNode writer = wired.operator(sink.writerId());
      Handover.install(graph, writer, rowsOf(sink), sink.beginRebuild(), startedFrom);
    }
    CheckpointConfig checkpoints = graph.getCheckpointConfig();
    checkpoints.setCheckpointTimeout(
        Math.max(checkpoints.getCheckpointTimeout(), FIRST_CHECKPOINT.toMillis()));
    wired
        .insert()
        .say(
            "Rebuilding %s. Until it has caught up, readers see the old rows, and the job commits nothing.");
  }

  @SuppressWarnings("unchecked")
  private TypeInformation<RowData> rowsOf(SinkCommits sink) {
    return (TypeInformation<RowData>)
        wired.insert().sinks().stream()
            .filter(end -> sink.writerId().equals(end.getUid()))
            .findAny()
            .orElseThrow()
            .getInputs()
            .get(0)
            .getOutputType();
  }
}
