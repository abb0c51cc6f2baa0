package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.sql.tables.UnknownWriteOutcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.runtime.client.JobExecutionException;

/**
 * Runs bounded INSERTs, and keeps the journal's record of which ones may have committed rows.
 *
 * <p>An INSERT that appends gets a commit marker before any of its rows is committed. Under
 * bin/run, our sink creates that file at the last moment. A job on a cluster cannot reach the file,
 * and other sinks do not know of it, so for those it is created before the job starts.
 */
record BoundedInserts(Execution execution, Journal journal, boolean embedded) {
  void runUnlessFinished(Step insert) throws StepFailed, IOException, InterruptedException {
    String place = insert.statement().place();
    if (journal.skips(insert)) {
      Progress.say(place + ": INSERT had finished in an earlier run, and is skipped.");
      return;
    }
    long start = System.nanoTime();
    String marker = journal.commitMarker(insert).map(Path::toString).orElse("");
    boolean sinkCreatesMarker = embedded && insert.usage().repeatingSinks().isEmpty();
    if (!marker.isEmpty() && !sinkCreatesMarker) {
      Files.writeString(Path.of(marker), "");
    }
    try {
      execution.run(insert, sinkCreatesMarker ? marker : "");
    } catch (StepFailed e) {
      if (!sinkCreatesMarker && insert.usesOneTransaction() && !mayHaveCommitted(insert, e)) {
        journal.deleteCommitMarker(insert);
      }
      throw new StepFailed(e.getMessage() + "\n" + whatAFailureLeaves(insert), e);
    }
    journal.noteFinished(insert);
    double seconds = (System.nanoTime() - start) / 1e9;
    Progress.say(String.format(Locale.ROOT, "%s: INSERT done in %.1f s.", place, seconds));
  }

  /**
   * A job that has failed by itself, in its one transaction, is sure to leave no rows. But a job
   * goes on when its client loses the cluster. And MySQL finishes a commit although its connection
   * breaks, its TaskManager is lost or its job is cancelled.
   */
  static boolean mayHaveCommitted(Step insert, StepFailed failure) {
    if (failure.isCausedBy(UnknownWriteOutcome.class)
        || failure.isCausedBy(JobCancellationException.class)
        || Outage.lostContact(failure)) {
      return true;
    }
    boolean submitted = failure.getCause() instanceof ExecutionException;
    return failure.isCausedBy(JobExecutionException.class)
        ? !insert.usesOneTransaction()
        : submitted;
  }

  private static String whatAFailureLeaves(Step insert) {
    if (insert.usage().overwrites()) {
      return "Each target holds either its old rows or the whole result.";
    }
    if (insert.usesOneTransaction()) {
      return "The target holds all rows of this INSERT or none.";
    }
    return insert.appends()
        ? "The rows written so far stay. Remove them first, or another run may write them twice."
        : "The rows written so far stay, and another run overwrites them.";
  }
}
