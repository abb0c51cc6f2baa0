package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;

/**
 * Phase two. Makes the rows of a completed checkpoint visible. After a restore Flink hands over the
 * same committables again, so each step first asks the markers whether it has been done.
 */
final class MySqlCommitter implements Committer<Committable> {
  private final SinkPlan plan;
  private final Markers markers;
  private final Session session;
  private final CommitterSession committer;
  private final Map<Protocol.Kind, Protocol> protocols = new EnumMap<>(Protocol.Kind.class);
  private final Counter rowsCommitted;
  private final Counter deadLetters;
  private final long restoredCheckpoint;

  MySqlCommitter(SinkPlan plan, CommitterInitContext context) {
    this.plan = plan;
    restoredCheckpoint = context.getRestoredCheckpointId().orElse(0);
    markers = new Markers(plan.sink());
    rowsCommitted = context.metricGroup().counter("rowsCommitted");
    deadLetters = context.metricGroup().counter("deadLetters");
    // A committer that froze in mid-transaction holds row locks that any of us may need.
    try (Connection connection = plan.connectAndCreateTables()) {
      for (int subtask : new Fence(plan.sink()).subtasksOf(connection, context.getTaskInfo())) {
        plan.sink().committingLock(subtask).evictHolder(connection);
      }
    } catch (SQLException e) {
      throw SqlErrors.failure(e, plan.mysql());
    }
    session = plan.openSession(context.metricGroup());
    committer = new CommitterSession(session, plan.errors());
  }

  @Override
  public void commit(Collection<CommitRequest<Committable>> requests) throws InterruptedException {
    for (CommitRequest<Committable> request : requests) {
      try {
        commitUnlessReplaced(request.getCommittable());
      } catch (SQLException e) {
        throw SqlErrors.failure(e, plan.mysql());
      }
    }
  }

  /**
   * A run that has taken over discards this one's batches. That must not pass for outdated state,
   * or an embedded run would start again and take the sink back.
   */
  private void commitUnlessReplaced(Committable committable)
      throws SQLException, InterruptedException {
    try {
      commit(committable);
    } catch (Fatal stop) {
      Expectation expected = Expectation.afterFailedCommit(committable.first(), restoredCheckpoint);
      session.call(connection -> plan.errors().requireLevel(connection, expected));
      throw stop;
    }
  }

  private void commit(Committable committable) throws SQLException, InterruptedException {
    if (!committable.replayed().isEmpty()) {
      session.call(connection -> discardReplayed(connection, committable));
    }
    if (committable.transactions() == 0) {
      session.call(connection -> committer.isPending(connection, committable, committable.first()));
    } else {
      Protocol protocol = protocols.computeIfAbsent(committable.protocol(), plan::open);
      report(committable, protocol.commit(committer, committable));
    }
    session.transaction(connection -> tidyUp(connection, committable));
  }

  /** If a spared transaction has been committed after all, this checkpoint repeats its rows. */
  private boolean discardReplayed(Connection connection, Committable committable)
      throws SQLException {
    plan.errors().requireLevel(connection, Expectation.beforeDiscard(committable));
    new Uncommitted(plan.sink()).discardIf(connection, committable::replays);
    plan.errors().requireLevel(connection, Expectation.beforeDiscard(committable));
    return true;
  }

  private boolean tidyUp(Connection connection, Committable committable) throws SQLException {
    if (committable.transactions() > 0) {
      markers.forgetOlder(connection, committable.first().subtask());
    }
    TopicPositions read = committable.firstOffsets();
    if (read != null) {
      new Positions(plan.sink()).forgetOlder(connection, read.topicId(), read.next().keySet());
    }
    NamedLock.releaseAll(connection);
    return true;
  }

  private void report(Committable committable, RowCounts written) {
    rowsCommitted.inc(written.rows());
    deadLetters.inc(written.deadLetters());
    if (written.records() > 0 && !plan.quiet()) {
      Progress.say(
          "%s: subtask %s committed %s rows and %s dead letters."
              .formatted(
                  plan.target().table().name().name(),
                  committable.first().subtask(),
                  written.rows(),
                  written.deadLetters()));
    }
  }

  @Override
  public void close() {
    session.close();
  }
}
