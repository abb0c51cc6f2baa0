package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import com.mysql.cj.jdbc.AbandonedConnectionCleanupThread;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import java.io.Serializable;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * A database and the account to reach it with. Every connection is in utf8mb4, in a strict SQL
 * mode, at READ COMMITTED, in autocommit, and has timeouts, whatever the URL and server say. It
 * keeps the server's time zone, so that defaults and triggers see the clock that other clients see.
 */
public final class MySql implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Nothing is cut to fit, a key of 0 stays 0, and zero dates pass. */
  public static final String SQL_MODE =
      "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION";

  private static final Map<String, String> FIXED =
      Map.ofEntries(
          entry("characterEncoding", "UTF-8"),
          entry("connectionTimeZone", "+00:00"),
          entry("preserveInstants", "false"),
          entry("tinyInt1isBit", "false"),
          entry("yearIsDateType", "false"),
          // The driver's stand-in for a prepare that failed sends the bytes of 25 as x'3235'.
          entry("emulateUnsupportedPstmts", "false"),
          entry("processEscapeCodesForPrepStmts", "false"),
          entry("allowMultiQueries", "false"),
          entry("allowLoadLocalInfile", "false"),
          // Otherwise the driver asks the server before each write whether the session may write.
          entry("useLocalSessionState", "true"),
          entry(
              "sessionVariables",
              String.join(
                  ",",
                  "sql_mode='" + SQL_MODE + "'",
                  "transaction_isolation='READ-COMMITTED'",
                  "autocommit=1",
                  "completion_type='NO_CHAIN'",
                  "lock_wait_timeout=60",
                  "sql_safe_updates=0",
                  "sql_auto_is_null=0",
                  // A job reads whole tables, at the pace of what it writes them to.
                  "max_execution_time=0",
                  "sql_big_selects=1",
                  "sql_select_limit=18446744073709551615")));

  private static final String LOGIN_TIMEOUT_MILLIS = "10000";

  /**
   * Longer than MySQL's lock waits. Shorter than the three minutes that Flink gives a cancelled
   * task before it ends the TaskManager, because a socket read cannot be interrupted.
   */
  private static final String SOCKET_TIMEOUT_MILLIS = "120000";

  static {
    // It never ends by itself, so it would keep a cancelled job's classes in the TaskManager.
    AbandonedConnectionCleanupThread.uncheckedShutdown();
  }

  /** A check of the server behind a new connection. It throws to reject that server. */
  @FunctionalInterface
  public interface ServerCheck extends Serializable {
    void check(Connection connection) throws SQLException;
  }

  private final List<ServerCheck> checks = new ArrayList<>();
  private final String address;
  private final String hosts;
  private final String database;
  private final TreeMap<String, String> properties;

  private MySql(String address, String hosts, String database, Map<String, String> properties) {
    this.address = address;
    this.hosts = hosts;
    this.database = database;
    this.properties = new TreeMap<>(properties);
  }

  public static MySql from(Options options) {
    return of(
        options.get(MySqlOptions.URL),
        options.find(MySqlOptions.USERNAME).orElse(null),
        options.find(MySqlOptions.PASSWORD).orElse(null));
  }

  /** A username or password that is null is taken from the URL. */
  public static MySql of(String url, @Nullable String username, @Nullable String password) {
    return of(JdbcUrl.parse(url), username, password);
  }

  private static MySql of(JdbcUrl parsed, @Nullable String username, @Nullable String password) {
    if (parsed.database().isEmpty()) {
      throw new Refusal(
          "The MySQL URL names no database. Write it as %s%s/DATABASE."
              .formatted(parsed.scheme(), parsed.hosts()));
    }
    Map<String, String> properties = new TreeMap<>(parsed.properties());
    if (username != null) {
      properties.put("user", username);
    }
    if (password != null) {
      properties.put("password", password);
    }
    if (!properties.containsKey("user")) {
      throw new Refusal(
          "A MySQL username is required. Give it as the option mysql.username, or in Java to MySql.of.");
    }
    properties.putIfAbsent("connectTimeout", "5000");
    properties.putIfAbsent("socketTimeout", SOCKET_TIMEOUT_MILLIS);
    // Without TLS, the first login after a server's restart needs its public key. Across a network,
    // whoever hands that key over can read the password.
    if (parsed.isLoopback() && !properties.containsKey("serverRSAPublicKeyFile")) {
      properties.putIfAbsent("allowPublicKeyRetrieval", "true");
    }
    properties.putAll(FIXED);
    String address =
        parsed.scheme() + parsed.hosts() + "/" + URLEncoder.encode(parsed.database(), UTF_8);
    return new MySql(address, parsed.hosts(), parsed.database(), properties);
  }

  /** Another database, reached with this account unless the URL names one. */
  @Internal
  public MySql at(String url) {
    return at(url, null, null);
  }

  /**
   * Another database. A username or password that is null is taken from the URL, else from this
   * account. This account's password goes nowhere without this account's TLS settings.
   */
  @Internal
  public MySql at(String url, @Nullable String username, @Nullable String password) {
    JdbcUrl given = JdbcUrl.parse(url);
    String user =
        username != null
            ? username
            : given.properties().getOrDefault("user", properties.get("user"));
    if (password != null || given.properties().containsKey("password")) {
      return of(given, user, password);
    }
    return of(given.inheriting(hosts, properties), user, properties.get("password"));
  }

  /** The same database, with one more setting of the driver. */
  @Internal
  public MySql with(String property, String value) {
    MySql changed = copy();
    changed.properties.put(property, value);
    return changed;
  }

  /** The same database, with one more check that every new connection must pass. */
  @Internal
  public MySql checking(ServerCheck check) {
    MySql changed = copy();
    changed.checks.add(check);
    return changed;
  }

  /** The same database, with sessions in UTC, where the text of a TIMESTAMP is never ambiguous. */
  @Internal
  public MySql inUtc() {
    return withSession("time_zone='+00:00'");
  }

  /** The same database, with one more {@code variable=value} set in every session. */
  @Internal
  public MySql withSession(String assignment) {
    return with("sessionVariables", properties.get("sessionVariables") + "," + assignment);
  }

  public String database() {
    return database;
  }

  /** The URL without parameters, and so without secrets. */
  public String address() {
    return address;
  }

  /** All settings of the driver, with {@code user} and {@code password}. Never log them. */
  @Internal
  public Properties properties() {
    Properties copy = new Properties();
    copy.putAll(properties);
    return copy;
  }

  /** The server's {@code host:port}, as the URL spells it. */
  @Internal
  public String hosts() {
    return hosts;
  }

  /** The user and the TLS settings: what must be equal for one connection to serve two URLs. */
  @Internal
  public Map<String, String> identity() {
    Map<String, String> identity = new TreeMap<>(properties);
    identity
        .keySet()
        .removeIf(key -> !key.equals("user") && !JdbcUrl.TLS_KEY.matcher(key).matches());
    return identity;
  }

  /** The connection is one session on one server, for as long as it works. */
  public Connection connect() throws SQLException {
    Properties login = properties();
    // A port that accepts and then says nothing must not cost a whole socket timeout.
    String socketTimeout = (String) login.put("socketTimeout", LOGIN_TIMEOUT_MILLIS);
    Connection connection = Login.open(address, login);
    try {
      connection.setNetworkTimeout(
          Runnable::run, Integer.parseInt(Objects.requireNonNull(socketTimeout)));
      for (ServerCheck check : checks) {
        check.check(connection);
      }
      return connection;
    } catch (SQLException | RuntimeException e) {
      IOUtils.closeQuietly(connection);
      throw e;
    }
  }

  /** Runs checks before a job is submitted. Whatever MySQL objects to becomes a refusal. */
  @Internal
  public <T> T check(FunctionWithException<Connection, T, SQLException> work) {
    try (Connection connection = connect()) {
      return work.apply(connection);
    } catch (SQLException e) {
      throw new Refusal(SqlErrors.explain(e, this), e);
    }
  }

  private MySql copy() {
    MySql copy = new MySql(address, hosts, database, properties);
    copy.checks.addAll(checks);
    return copy;
  }

  /** {@code host:port/database}. */
  @Override
  public String toString() {
    return hosts + "/" + database;
  }
}
