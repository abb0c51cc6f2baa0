package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.rows.BatchInsert;
import java.io.IOException;
import java.io.Serializable;
import java.sql.SQLException;
import org.apache.flink.metrics.MetricGroup;

/**
 * What the checks before the start have settled, for the writers and committers.
 *
 * @param epochAtSubmission epochs up to this one belong to earlier jobs
 */
record Plan(SinkId sink, MySql mysql, Protocol protocol, BatchInsert insert, long epochAtSubmission)
    implements Serializable {

  Session openSession(MetricGroup metrics) {
    return new Session(BatchInsert.tuned(mysql), metrics.counter("retries"));
  }

  /** Fails the task. Flink restarts it from the last checkpoint. */
  IOException failure(SQLException e) {
    return new IOException(SqlErrors.explain(e, mysql), e);
  }

  Staging staging() {
    return new Staging(sink, insert.columns().stream().map(Column::name).toList());
  }
}
