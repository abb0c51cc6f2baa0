package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.twopc.bookkeeping.BookkeepingTable;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * What was settled before the start, for the writers and committers.
 *
 * @param bookmark null unless the sink keeps its positions in a topic
 * @param epochAtSubmission epochs up to this one belong to earlier jobs
 */
record SinkPlan(
    RecoveryErrors errors,
    Target target,
    Protocol.Kind protocol,
    Destination destination,
    @Nullable Bookmark bookmark,
    long epochAtSubmission)
    implements Serializable {

  MySql mysql() {
    return target.mysql();
  }

  SinkId sink() {
    return errors.sink();
  }

  Protocol open(Protocol.Kind kind) {
    return switch (kind) {
      case WRITE_AHEAD -> new WriteAhead(this);
      case XA -> new Xa(sink(), destination);
    };
  }

  /**
   * The server prepares its statements, so that a batch travels as it is and not in hex. A wait
   * behind an ALTER TABLE is cut short, so that the user soon hears of it.
   */
  Session openSession(MetricGroup metrics) {
    return new Session(
        mysql()
            .with("useServerPrepStmts", "true")
            .with("cachePrepStmts", "true")
            .withSession("lock_wait_timeout=3"),
        metrics.counter("retries"));
  }

  /** A task's first connection. A job that was only wired, as SQL does, has created nothing yet. */
  Connection connectAndCreateTables() throws SQLException {
    Connection connection = mysql().connect();
    try {
      for (BookkeepingTable table : tables(sink(), bookmark != null)) {
        if (!table.exists(connection)) {
          table.create(connection);
        }
      }
      destination.createTables(connection);
      return connection;
    } catch (Refusal refusal) {
      IOUtils.closeQuietly(connection);
      throw new Fatal(String.valueOf(refusal.getMessage()));
    } catch (SQLException e) {
      IOUtils.closeQuietly(connection);
      throw e;
    }
  }

  static List<BookkeepingTable> tables(SinkId sink, boolean withPositions) {
    List<BookkeepingTable> tables =
        new ArrayList<>(List.of(new Markers(sink), new Fence(sink), new Staging(sink)));
    if (withPositions) {
      tables.addAll(new Positions(sink).tables());
    }
    return tables;
  }
}
