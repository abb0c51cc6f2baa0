package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.launch.NewStart;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/**
 * Stops the job when MySQL is not level with its state, and tells the user how to go on.
 *
 * @param keepsPositions whether the job can go on from the positions in MySQL, without any state
 */
record RecoveryErrors(SinkId sink, boolean keepsPositions, Program program)
    implements Serializable {

  /** What the user of a program can do. A message must name no option that the program lacks. */
  enum Program {
    SCRIPT("run the script with --rebuild"),
    HAS_SINK_NAME("empty the table and start the job under another sink.name"),
    HAS_FORGET(
        "empty the table and run the command once with --forget, and then start the job without state"),
    PLAIN(
        "empty the table and call MySqlSink.forget(name, target) once, and start the job without state");

    private final String startOver;

    Program(String startOver) {
      this.startOver = startOver;
    }
  }

  /** Reads the bookkeeping tables, and returns what they hold if it meets the expectation. */
  Expectation.Stored requireLevel(Connection connection, Expectation expected) throws SQLException {
    String topicId = expected.topicId();
    Expectation.Stored stored =
        new Expectation.Stored(
            new Fence(sink).epochs(connection),
            new Markers(sink).list(connection),
            topicId == null ? Map.of() : new Positions(sink).read(connection, topicId));
    return switch (expected.compareWith(stored)) {
      case LEVEL -> stored;
      case ALREADY_WRITTEN -> throw new Fatal(alreadyWritten());
      case FORGOTTEN ->
          throw new Fatal(
              """
              Sink '%s' was told to forget its history, and this job's state is from before that. Going on
              could write rows twice, so the job stops. Resume from the state of a later run, or %s."""
                  .formatted(
                      sink.name(),
                      program == Program.SCRIPT
                          ? program.startOver
                          : "start\nwithout state: leave out the savepoint, and delete the state folder if the job has one"));
      case TAKEN_OVER ->
          throw new Fatal(
              """
              Another run has taken over sink '%s', so this one stops. Its uncommitted rows are
              discarded. If both jobs are meant to run, give each its own %s."""
                  .formatted(
                      sink.name(),
                      program == Program.HAS_SINK_NAME || program == Program.SCRIPT
                          ? "sink.name"
                          : "name in MySqlSink.builder"));
      case AHEAD ->
          throw mismatch(
              "has committed rows that are newer than the restored checkpoint, so going on would write them twice",
              """
              Nothing was written twice. Restore the newest checkpoint or savepoint. To write the whole input
              again, %s."""
                  .formatted(program.startOver));
      case BEHIND ->
          throw mismatch(
              "finds that MySQL has gone back in time, as after a restored backup or a failover to a replica that lags",
              """
              Rows that the sink had committed may be missing from the table. Restore a savepoint that is
              as old as MySQL, or %s."""
                  .formatted(program.startOver));
    };
  }

  String alreadyWritten() {
    return """
        Sink '%s' has already committed rows, and this start has no state that says which.
        Nothing was written. Resume from the newest checkpoint or savepoint (%s).
        To write the whole input again, %s."""
        .formatted(
            sink.name(),
            program == Program.PLAIN
                ? "flink run -s, or the Flink setting execution.state-recovery.path"
                : "the same state.dir, or flink run -s",
            program.startOver);
  }

  /**
   * A transaction has no marker, and is not prepared either. No earlier read can decide this,
   * because a new writer may discard the transaction at any moment. Only the commit itself can.
   */
  Fatal lost(Committable committable) {
    return mismatch(
        "cannot commit transaction %s: it was %s, or MySQL has gone back in time"
            .formatted(
                committable.first(),
                committable.protocol() == Protocol.Kind.XA
                    ? "rolled back"
                    : "deleted from sink_staging"),
        """
        Up to %s records of a completed checkpoint are missing from the table; none is duplicated.
        If a run has gone on from an earlier checkpoint since, resume that run. Otherwise
        %s.
        To go on without those records, run this and resume:
          %s;"""
            .formatted(
                committable.counts().records(),
                program.startOver,
                new Markers(sink).statementThatMarks(committable.last())));
  }

  /** A sink that keeps its positions in MySQL needs no advice: it starts again without state. */
  private Fatal mismatch(String problem, String advice) {
    String cause = "Sink '%s' %s.".formatted(sink.name(), problem);
    return keepsPositions ? NewStart.withoutState(cause) : new Fatal(cause + "\n" + advice);
  }
}
