package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.connector.jdbc.datasource.connections.JdbcConnectionProvider;
import org.apache.flink.metrics.Counter;
import org.jspecify.annotations.Nullable;

/**
 * Gives the stock connector our connection settings, and waits out an outage when it connects. It
 * is made where it is used, and never serialized.
 */
final class Connections implements JdbcConnectionProvider {
  private static final long serialVersionUID = 1L;
  private static final int PING_SECONDS = 10;

  private final MySql mysql;
  private final Counter retries;
  private volatile @Nullable Session session;
  private @Nullable Connection connection;

  Connections(MySql mysql, Counter retries) {
    this.mysql = mysql;
    this.retries = retries;
  }

  @Override
  public @Nullable Connection getConnection() {
    return connection;
  }

  @Override
  public boolean isConnectionValid() throws SQLException {
    return connection != null && connection.isValid(PING_SECONDS);
  }

  @Override
  public Connection getOrEstablishConnection() throws SQLException {
    return connection != null && isConnectionValid() ? connection : reestablishConnection();
  }

  @Override
  public Connection reestablishConnection() throws SQLException {
    closeConnection();
    Session fresh = new Session(mysql, retries);
    session = fresh;
    connection = fresh.call(established -> established);
    return connection;
  }

  /** Any thread may call it. Unlike JDBC's close, it does not read a streamed result to its end. */
  @Override
  public void closeConnection() {
    Session current = session;
    if (current != null) {
      current.close();
    }
  }
}
