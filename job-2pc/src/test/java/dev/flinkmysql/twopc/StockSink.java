package dev.flinkmysql.twopc;

import com.mysql.cj.jdbc.MysqlXADataSource;
import dev.flinkmysql.testkit.Database;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.JdbcExactlyOnceOptions;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.JdbcStatementBuilder;
import org.apache.flink.connector.jdbc.core.datastream.sink.JdbcSink;

/**
 * The exactly-once sink of Flink's JDBC connector, set up as its manual says for MySQL. Give it a
 * server of its own: its XA ids have another format, and a mix of formats is not safe in a crash.
 */
final class StockSink {
  private static final int BATCH = 5_000;

  private StockSink() {}

  static <T> JdbcSink<T> of(
      Database db, String urlOptions, String insert, JdbcStatementBuilder<T> values) {
    return of(db.url() + urlOptions, db.username(), db.password(), insert, values);
  }

  static <T> JdbcSink<T> of(
      String url, String username, String password, String insert, JdbcStatementBuilder<T> values) {
    return JdbcSink.<T>builder()
        .withQueryStatement(insert, values)
        .withExecutionOptions(
            JdbcExecutionOptions.builder().withBatchSize(BATCH).withMaxRetries(0).build())
        .buildExactlyOnce(
            JdbcExactlyOnceOptions.builder().withTransactionPerConnection(true).build(),
            () -> {
              MysqlXADataSource source = new MysqlXADataSource();
              source.setUrl(url);
              source.setUser(username);
              source.setPassword(password);
              return source;
            });
  }

  /** The sink that most jobs use: at least once, which an upsert makes up for. */
  static <T> JdbcSink<T> atLeastOnce(
      Database db, String urlOptions, String upsert, JdbcStatementBuilder<T> values) {
    return JdbcSink.<T>builder()
        .withQueryStatement(upsert, values)
        .withExecutionOptions(JdbcExecutionOptions.builder().withBatchSize(BATCH).build())
        .buildAtLeastOnce(
            new JdbcConnectionOptions.JdbcConnectionOptionsBuilder()
                .withUrl(db.url() + urlOptions)
                .withUsername(db.username())
                .withPassword(db.password())
                .build());
  }
}
