package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;

/** The states in which going on would lose or duplicate rows, and what the user can do. */
final class Failures {
  private Failures() {}

  static String alreadyWritten(SinkId sink) {
    return """
        Sink '%s' has already committed rows, and this start has no state that says which.
        Nothing was written. Resume from the newest checkpoint or savepoint (the same state.dir,
        or flink run -s). To write the whole input again, choose another sink.name."""
        .formatted(sink.name());
  }

  static Fatal staleRestore(SinkId sink) {
    return new Fatal(
        """
        Sink '%s' has committed rows that are newer than the restored checkpoint, so going on
        would write them twice. Nothing was written. Restore the newest checkpoint or savepoint."""
            .formatted(sink.name()));
  }

  static Fatal replaced(SinkId sink) {
    return new Fatal(
        """
        Another run has taken over sink '%s', so this one stops. Its uncommitted rows are
        discarded. If both jobs are meant to run, give each its own sink.name."""
            .formatted(sink.name()));
  }

  static Fatal lost(SinkId sink, Committable committable, Ledger ledger) {
    return new Fatal(
        """
        Sink '%s' cannot commit transaction %s: it was %s.
        Up to %s records of a completed checkpoint are missing from the table; none is duplicated.
        If a run has gone on from an earlier checkpoint since, resume that run. Otherwise empty the
        table and write it again under another sink.name or, to go on without those records, run
        this and resume:
          %s;"""
            .formatted(
                sink.name(),
                committable.first(),
                committable.protocol() == Protocol.XA ? "rolled back" : "deleted from sink_staging",
                committable.rows() + committable.deadLetters(),
                ledger.statementThatMarks(committable.last())));
  }

  static Fatal columnGone(String column) {
    return new Fatal(
        """
        Staged rows have a value for the column %s, which the sink no longer writes. They stay
        staged. Put the column back, resume, and stop with a savepoint before removing it."""
            .formatted(column));
  }

  static void requireVersion(int stored, int known) {
    if (stored != known) {
      throw new Fatal(
          "The sink's state has format %s, and this release reads format %s. Nothing was written. Run the newer release."
              .formatted(stored, known));
    }
  }
}
