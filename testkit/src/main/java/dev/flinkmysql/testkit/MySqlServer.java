package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A real MySQL 8.4 server with its binary log on, on a loopback port. */
public final class MySqlServer implements AutoCloseable {
  /**
   * The flag for a server whose sessions are killed, as the shared one's are. mysqld can give a new
   * client the socket that a killed TLS session still uses, which garbles that client's login.
   */
  public static final String NO_TLS = "--tls-version=";

  /** The flag for a server that can encrypt tables. The testkit acts on it, and mysqld does not. */
  public static final String KEYRING = "--loose-testkit-keyring";

  static final List<String> UTF8MB4 =
      List.of("--character-set-server=utf8mb4", "--collation-server=utf8mb4_0900_ai_ci");

  /** Root's sessions are in UTC, and immune to the global settings that a test changes. */
  private static final String ROOT_OPTIONS =
      "?sslMode=DISABLED&allowPublicKeyRetrieval=true&connectTimeout=30000"
          + "&allowMultiQueries=true&rewriteBatchedStatements=true"
          + "&characterSetResults=UTF-8"
          + "&tinyInt1isBit=false&yearIsDateType=false&preserveInstants=false"
          + "&connectionTimeZone=UTC&forceConnectionTimeZoneToSession=true"
          + "&sessionVariables=wait_timeout=28800,lock_wait_timeout=120"
          + ",cte_max_recursion_depth=100000000";

  private static final int NO_SUCH_THREAD = 1094;

  private static @Nullable MySqlServer shared;

  private final int port = Host.freePort();
  private final String rootPassword = UUID.randomUUID().toString();
  private final Server server;
  private final Set<String> openDatabases = new HashSet<>();
  private final List<String> databasesToDrop = new ArrayList<>();
  private boolean running;
  private boolean closed;

  private MySqlServer(List<String> extraFlags) {
    List<String> flags = new ArrayList<>(UTF8MB4);
    flags.add("--max-connections=500");
    flags.addAll(extraFlags);
    server =
        Backend.get() == Backend.LOCAL
            ? LocalMySql.server(port, rootPassword, flags)
            : new ContainerServer(
                "mysql:8.4",
                Map.of(port, 3306),
                Map.of("MYSQL_ROOT_PASSWORD", rootPassword, "MYSQL_INITDB_SKIP_TZINFO", "1"),
                flags.contains(KEYRING) ? Keyring.inContainer(flags) : flags);
  }

  /** Starts a server of the caller's own, with flags such as {@code --default-time-zone=+08:00}. */
  public static MySqlServer start(String... flags) {
    MySqlServer server = new MySqlServer(List.of(flags));
    server.restart();
    return server;
  }

  /** Starts a server of the caller's own that is the only member of a replication group. */
  public static MySqlServer startGroupOfOne() {
    MySqlServer server =
        start(
            "--plugin-load-add=group_replication.so",
            "--gtid-mode=ON",
            "--enforce-gtid-consistency=ON",
            "--report-host=127.0.0.1",
            "--loose-group-replication-start-on-boot=OFF",
            "--loose-group-replication-communication-stack=MYSQL",
            "--loose-group-replication-recovery-get-public-key=ON",
            "--loose-group-replication-group-name=aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa");
    try (Database db = server.createDatabase()) {
      db.execute(
          "CREATE USER member IDENTIFIED BY 'member'",
          "GRANT REPLICATION SLAVE, CONNECTION_ADMIN, GROUP_REPLICATION_STREAM ON *.* TO member",
          "SET GLOBAL group_replication_local_address = '127.0.0.1:%s'"
              .formatted(db.query("SELECT @@port").number()),
          "SET GLOBAL group_replication_bootstrap_group = ON",
          "START GROUP_REPLICATION USER = 'member', PASSWORD = 'member'");
      Await.until("the primary", () -> db.query("SELECT @@super_read_only").number() == 0);
    } catch (RuntimeException | AssertionError e) {
      server.close();
      throw e;
    }
    return server;
  }

  static synchronized MySqlServer shared() {
    if (shared == null) {
      shared = start(NO_TLS);
    }
    return shared;
  }

  /** A new, empty database with a job user that has no privilege yet. */
  public Database createDatabase() {
    return createDatabase(Host.randomName("test"));
  }

  /** As {@link #createDatabase()}, under a chosen name. */
  public synchronized Database createDatabase(String name) {
    Database database = new Database(this, name);
    openDatabases.add(name);
    return database;
  }

  public int port() {
    return port;
  }

  /** Ends the server with {@code kill -9}. It stays down until {@link #restart()}. */
  public synchronized void crash() {
    if (running) {
      running = false;
      server.kill();
    }
  }

  /** Crashes the server if it is up, and starts it again on the same port and data. */
  public synchronized void restart() {
    crash();
    server.start(
        () -> {
          connectAsRoot("").close();
          return true;
        });
    running = true;
  }

  /** The ids of all prepared XA branches, each as {@code XA COMMIT} takes it. */
  public List<String> preparedBranches() {
    return query("XA RECOVER CONVERT XID").rows().stream()
        .map(
            branch -> {
              String hex = Objects.requireNonNull(branch.get(3)).substring(2);
              int split = 2 * Integer.parseInt(Objects.requireNonNull(branch.get(1)));
              return "X'%s',X'%s',%s"
                  .formatted(hex.substring(0, split), hex.substring(split), branch.get(0));
            })
        .toList();
  }

  String url(String database) {
    return "jdbc:mysql://%s:%d/%s"
        .formatted(Host.LOOPBACK, port, URLEncoder.encode(database, UTF_8).replace("+", "%20"));
  }

  Connection connectAsRoot(String database) throws SQLException {
    return DriverManager.getConnection(url(database) + ROOT_OPTIONS, "root", rootPassword);
  }

  /** Has the server cache the password. Until then, a login without TLS needs the server's key. */
  void logInOnce(String username, String password) {
    Unchecked.run(
        () ->
            DriverManager.getConnection(
                    url("") + "?sslMode=DISABLED&allowPublicKeyRetrieval=true", username, password)
                .close());
  }

  Query query(String sql, Object... parameters) {
    return new Query(() -> connectAsRoot(""), sql, parameters);
  }

  void execute(String sql) {
    try (Connection connection = connectAsRoot("")) {
      SqlScript.execute(connection, sql);
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** Kills the sessions that a query lists by id, and waits until they are gone. */
  int kill(Query sessions) {
    List<String> ids = sessions.column();
    for (String id : ids) {
      try (Connection connection = connectAsRoot("")) {
        SqlScript.execute(connection, "KILL " + id);
      } catch (SQLException e) {
        if (e.getErrorCode() != NO_SUCH_THREAD) {
          throw new IllegalStateException(e.getMessage(), e);
        }
      }
    }
    Await.regardlessOfJobs(
        "killed sessions to end", () -> Collections.disjoint(sessions.column(), ids));
    return ids.size();
  }

  /** Brings the server back if a test left it down. Returns false if it is closed for good. */
  synchronized boolean revive() {
    if (!closed && !running) {
      restart();
    }
    return !closed;
  }

  /**
   * A prepared branch blocks DROP DATABASE, and MySQL does not tell which database it wrote to. So
   * while there are any, drops wait until no database is in use and all can be rolled back.
   */
  synchronized void drop(String database) {
    openDatabases.remove(database);
    databasesToDrop.add(database);
    List<String> branches = preparedBranches();
    if (branches.isEmpty() || openDatabases.isEmpty()) {
      branches.forEach(this::rollBack);
      databasesToDrop.forEach(
          name ->
              execute(
                  "SET foreign_key_checks = 0; DROP DATABASE IF EXISTS " + SqlScript.quote(name)));
      databasesToDrop.clear();
    }
  }

  private void rollBack(String branch) {
    try {
      execute("XA ROLLBACK " + branch);
    } catch (IllegalStateException e) {
      // A branch that wrote nothing goes, but answers XA_RBROLLBACK.
      if (preparedBranches().contains(branch)) {
        throw e;
      }
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    running = false;
    server.close();
  }
}
