package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.rows.Batch;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;

/**
 * Makes the rows of a completed checkpoint visible. After a restore Flink hands over the same
 * committables again, so each step first asks the ledger whether it has been done.
 */
final class MySqlCommitter implements Committer<Committable> {
  private record Written(long rows, long deadLetters) {
    static final Written NOTHING = new Written(0, 0);

    Written plus(Written more) {
      return new Written(rows + more.rows, deadLetters + more.deadLetters);
    }
  }

  private final Plan plan;
  private final Ledger ledger;
  private final Session session;
  private final Counter rowsCommitted;
  private final Counter deadLetters;

  MySqlCommitter(Plan plan, CommitterInitContext context) throws IOException {
    this.plan = plan;
    ledger = new Ledger(plan.sink());
    rowsCommitted = context.metricGroup().counter("rowsCommitted");
    deadLetters = context.metricGroup().counter("deadLetters");
    // A committer that froze in mid-transaction holds row locks that any of us may need.
    try (Connection connection = plan.mysql().connect()) {
      for (int subtask : new Fence(plan.sink()).subtasksOf(connection, context.getTaskInfo())) {
        NamedLock.forCommitting(plan.sink(), subtask).evictHolder(connection);
      }
    } catch (SQLException e) {
      throw plan.failure(e);
    }
    session = plan.openSession(context.metricGroup());
  }

  @Override
  public void commit(Collection<CommitRequest<Committable>> requests)
      throws IOException, InterruptedException {
    for (CommitRequest<Committable> request : requests) {
      try {
        Committable committable = request.getCommittable();
        Written written = commit(committable);
        if (written.equals(Written.NOTHING)) {
          request.signalAlreadyCommitted();
        } else {
          report(committable, written);
        }
      } catch (SQLException e) {
        throw plan.failure(e);
      }
    }
  }

  private Written commit(Committable committable) throws SQLException, InterruptedException {
    Written written = Written.NOTHING;
    if (committable.protocol() == Protocol.XA) {
      written = session.call(connection -> commitBranch(connection, committable));
    } else {
      for (int i = 0; i < committable.transactions(); i++) {
        if (Thread.interrupted()) {
          throw new InterruptedException();
        }
        TransactionId id = committable.first().plus(i);
        written = written.plus(session.transaction(c -> applyBatch(c, id, committable)));
      }
    }
    session.call(
        connection -> {
          ledger.forgetBefore(connection, committable.last());
          NamedLock.releaseAll(connection);
          return true;
        });
    return written;
  }

  private Written commitBranch(Connection connection, Committable committable) throws SQLException {
    if (isCommitted(connection, committable.first())) {
      return Written.NOTHING;
    }
    if (!new Branches(plan.sink()).commit(connection, committable.first())) {
      throw Failures.lost(plan.sink(), committable, ledger);
    }
    return new Written(committable.rows(), committable.deadLetters());
  }

  /** The rows, their dead letters, the marker and the batch's removal commit together. */
  private Written applyBatch(Connection connection, TransactionId id, Committable committable)
      throws SQLException {
    if (isCommitted(connection, id)) {
      return Written.NOTHING;
    }
    Batch batch =
        plan.staging()
            .take(connection, id)
            .orElseThrow(() -> Failures.lost(plan.sink(), committable, ledger));
    ledger.mark(connection, id);

    // Upserts take turns, or two that share keys would deadlock. Sorting by key would do too, but
    // could swap two updates of one key that are spelled differently, such as ALICE and alice.
    NamedLock turn = NamedLock.forUpserting(plan.sink());
    if (!plan.insert().updates().isEmpty()) {
      turn.await(connection);
    }
    int letters = plan.insert().write(connection, batch).size();
    turn.release(connection);
    return new Written(batch.rows().size() + batch.deadLetters().size() - letters, letters);
  }

  /** Under the lock no other session is in the middle of this commit, so the answer holds. */
  private boolean isCommitted(Connection connection, TransactionId id) throws SQLException {
    NamedLock.forCommitting(plan.sink(), id.subtask()).seize(connection);
    Optional<TransactionId> newest = ledger.newest(connection, id.subtask());
    if (newest.isPresent() && newest.get().epoch() > id.epoch()) {
      throw Failures.staleRestore(plan.sink());
    }
    return newest.isPresent() && TransactionId.ORDER.compare(newest.get(), id) >= 0;
  }

  private void report(Committable committable, Written written) {
    rowsCommitted.inc(written.rows());
    deadLetters.inc(written.deadLetters());
    Progress.say(
        "%s: subtask %s committed %s rows and %s dead letters."
            .formatted(
                plan.insert().table().name(),
                committable.first().subtask(),
                written.rows(),
                written.deadLetters()));
  }

  @Override
  public void close() {
    session.close();
  }
}
