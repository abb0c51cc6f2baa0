package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * A database of one test's own. The test works in it as root. The job gets a user with only the
 * privileges that the test grants.
 */
public final class Database implements AutoCloseable {
  private final MySqlServer server;
  private final String name;
  private final String username = Host.randomName("job");
  private final String password = Host.randomName("pw-");
  private final Set<String> changedGlobals = new HashSet<>();
  private final Deque<String> undo = new ArrayDeque<>();

  Database(MySqlServer server, String name) {
    this.server = server;
    this.name = name;
    server.execute(
        "CREATE DATABASE %s; CREATE USER %s IDENTIFIED BY '%s'"
            .formatted(SqlScript.quote(name), username, password));
    server.logInOnce(username, password);
    Await.regardlessOfJobs("the first login to end", () -> jobConnections() == 0);
  }

  /** A new database on the server that this JVM's tests share, which starts on first use. */
  public static Database create() {
    return MySqlServer.shared().createDatabase();
  }

  public MySqlServer server() {
    return server;
  }

  public String name() {
    return name;
  }

  /** The JDBC URL, with no driver options. */
  public String url() {
    return server.url(name);
  }

  /** The job's user. */
  public String username() {
    return username;
  }

  public String password() {
    return password;
  }

  /** The job's arguments for this database, followed by {@code more}. */
  public String[] args(String... more) {
    return Stream.concat(
            Stream.of(
                "--mysql.url", url(), "--mysql.username", username, "--mysql.password", password),
            Stream.of(more))
        .toArray(String[]::new);
  }

  /** Grants the job's user privileges, such as {@code "SELECT, INSERT"}, on this database. */
  public Database grant(String privileges) {
    return grant(privileges, "*");
  }

  /** Grants the job's user privileges on a table, {@code other_database.*} or {@code *.*}. */
  public Database grant(String privileges, String on) {
    return execute("GRANT %s ON %s TO %s".formatted(privileges, on, username));
  }

  /** Grants the job's user global privileges, such as {@code XA_RECOVER_ADMIN}. */
  public Database grantGlobal(String privileges) {
    return grant(privileges, "*.*");
  }

  /** Runs statements or whole scripts as root, in one new session. */
  public Database execute(String... scripts) {
    try (Connection connection = connect()) {
      for (String script : scripts) {
        SqlScript.execute(connection, script);
      }
      return this;
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** Runs one statement with {@code ?} parameters as root, and returns the rows it matched. */
  public long update(String sql, @Nullable Object... parameters) {
    try (Connection connection = connect();
        PreparedStatement statement = Query.prepare(connection, sql, parameters)) {
      return statement.executeLargeUpdate();
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** Runs a .sql or .sql.gz file in UTF-8. */
  public Database load(Path file) {
    return load(Unchecked.call(() -> file.toUri().toURL()));
  }

  /** Runs a .sql or .sql.gz file from the root of the class path. */
  public Database loadResource(String resource) {
    URL url = Database.class.getClassLoader().getResource(resource.replaceFirst("^/", ""));
    return load(Objects.requireNonNull(url, resource + " is not on the class path"));
  }

  /** Loads the dump that the system property {@code sakila} names. */
  public Database loadSakila() {
    String dump = System.getProperty("sakila");
    return load(Path.of(Objects.requireNonNull(dump, "Pass -Dsakila=PATH/sakila.sql.gz")));
  }

  private Database load(URL url) {
    try (InputStream raw = url.openStream();
        InputStream in = url.getPath().endsWith(".gz") ? new GZIPInputStream(raw) : raw) {
      return execute(new String(in.readAllBytes(), UTF_8).replaceFirst("^\uFEFF", ""));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A query with {@code ?} parameters. It runs, as root, each time it is read. */
  public Query query(String sql, @Nullable Object... parameters) {
    return new Query(this::connect, sql, parameters);
  }

  /** All rows and columns of a table. */
  public Query table(String table) {
    return query("SELECT * FROM " + SqlScript.quote(table));
  }

  public long count(String table) {
    return query("SELECT COUNT(*) FROM " + SqlScript.quote(table)).number();
  }

  /** A new root connection to this database, with its session in UTC. */
  public Connection connect() throws SQLException {
    return server.connectAsRoot(name);
  }

  /** How many connections the job's user has open. */
  public int jobConnections() {
    return jobSessions().rows().size();
  }

  /** Whether a session on this database is in that state, as SHOW PROCESSLIST names it. */
  public boolean hasSessionIn(String state) {
    String sessions =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = ?";
    return query(sessions, state).number() > 0;
  }

  /** Kills every connection of the job's user, and returns how many there were. */
  public int killJobConnections() {
    return server.kill(jobSessions());
  }

  private Query jobSessions() {
    return server.query("SELECT id FROM information_schema.processlist WHERE user = ?", username);
  }

  /**
   * Sets a global variable, such as {@code wait_timeout}, until this database is closed or the
   * server restarts. Sessions that are already open keep their value.
   */
  public Database setGlobal(String variable, Object value) {
    if (changedGlobals.add(variable)) {
      String before = query("SELECT @@GLOBAL." + variable).text();
      undo.push(
          "SET GLOBAL %s = %s"
              .formatted(variable, before.matches("[0-9.]+") ? before : "'" + before + "'"));
    }
    update("SET GLOBAL " + variable + " = ?", value);
    return this;
  }

  /**
   * Gives new sessions New York's clock of 2024, as {@link #setGlobal} does. It skipped 02:00 to
   * 03:00 on 10 March, and showed 01:00 to 02:00 twice on 3 November, from 05:00 to 07:00 UTC.
   */
  public Database useDaylightSaving() {
    execute(
        """
        INSERT IGNORE INTO mysql.time_zone VALUES (9000, 'N');
        INSERT IGNORE INTO mysql.time_zone_name VALUES ('Testkit/New_York', 9000);
        INSERT IGNORE INTO mysql.time_zone_transition_type
          VALUES (9000, 0, -18000, 0, 'EST'), (9000, 1, -14400, 1, 'EDT');
        INSERT IGNORE INTO mysql.time_zone_transition
          VALUES (9000, 1710054000, 1), (9000, 1730613600, 0);
        """);
    return setGlobal("time_zone", "Testkit/New_York");
  }

  /** Drops the database and its user, whatever sessions and locks a failed test left. */
  @Override
  public void close() {
    if (server.revive()) {
      while (!undo.isEmpty()) {
        server.execute(undo.pop());
      }
      server.execute("DROP USER IF EXISTS " + username);
      server.kill(
          server.query(
              "SELECT id FROM information_schema.processlist WHERE user = ? OR db = ?",
              username,
              name));
      server.drop(name);
    }
  }
}
