package dev.flinkmysql.common.mysql;

import com.mysql.cj.conf.ConnectionUrl;
import com.mysql.cj.conf.HostInfo;
import com.mysql.cj.conf.HostsListView;
import com.mysql.cj.exceptions.CJException;
import com.mysql.cj.jdbc.ConnectionImpl;
import com.mysql.cj.jdbc.exceptions.PacketTooBigException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;

/**
 * Opens one session on one host: the first of a URL's hosts that answers.
 *
 * <p>Given several hosts, the driver returns a connection that can change its session between two
 * statements without an error. That would lose our transaction, locks and temporary tables. So the
 * driver is only ever given one host, and a connection is one session until it throws.
 */
final class Login {
  private static final String UNREACHABLE = "08001";

  private Login() {}

  /** Bypasses DriverManager, which would pin the job's class loader in a TaskManager. */
  static Connection open(String address, Properties properties) throws SQLException {
    List<HostInfo> hosts;
    try {
      hosts =
          ConnectionUrl.getConnectionUrlInstance(address, properties)
              .getHostsList(HostsListView.SOURCES);
    } catch (CJException noDnsRecord) {
      throw new SQLException(noDnsRecord.getMessage(), UNREACHABLE);
    }
    // As with the driver's own failover, a later host counts as a replica unless the URL says no.
    boolean laterHostsAreWritable =
        address.contains(":loadbalance:")
            || properties.getProperty("failOverReadOnly", "true").matches("(?i)false|no");
    for (int i = 0; ; i++) {
      try {
        return open(hosts.get(i), i == 0 || laterHostsAreWritable);
      } catch (SQLException e) {
        if (i == hosts.size() - 1 || !SqlErrors.isUnreachable(e)) {
          throw e;
        }
      }
    }
  }

  private static Connection open(HostInfo host, boolean writable) throws SQLException {
    try {
      Connection connection = ConnectionImpl.getInstance(host);
      if (!writable) {
        // MySQL then refuses a write as an outage, and the next login tries the first host again.
        Sql.execute(connection, "SET SESSION TRANSACTION READ ONLY");
      }
      return connection;
    } catch (PacketTooBigException e) {
      // The driver takes any first bytes for a packet's length, and its error would blame a row.
      // They come from another kind of server, or from a killed TLS session's reused socket.
      throw new SQLException("its answer is not in MySQL's protocol", UNREACHABLE);
    }
  }
}
