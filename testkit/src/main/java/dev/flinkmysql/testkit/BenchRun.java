package dev.flinkmysql.testkit;

import dev.flinkmysql.testkit.FlinkInstallation.Distribution;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Makes the command for one timed run, in each of the ways that a user would start it. No process
 * gets the JVM flags of the tests. Each run has a folder of its own, and so finds no state.
 */
@Internal
public final class BenchRun implements AutoCloseable {
  /** What a stock job needs beside Flink's own jars. */
  private static final Pattern PEERS_JARS =
      Pattern.compile(
          "(test-classes|testkit-|flink-connector-(kafka|jdbc)|mysql-connector|kafka-clients|lz4-"
              + "|snappy-|zstd-|jackson-(core|databind|annotations|datatype)|openlineage-).*");

  private final Database db;
  private final @Nullable MySqlProxy proxy;
  private final Path folder = Host.newFolder("run");
  private final List<ChildProcess> daemons = new ArrayList<>();

  public BenchRun(Database db) {
    this(db, Duration.ZERO);
  }

  BenchRun(Database db, Duration delay) {
    this.db = db;
    proxy = delay.isZero() ? null : new MySqlProxy(db.server(), delay);
  }

  /** The database of the target. */
  public Database db() {
    return db;
  }

  /** The URL by which the program reaches a database on the target's server. */
  public String url(Database of) {
    return proxy == null ? of.url() : proxy.url(of);
  }

  /** Writes a file for the program, and returns its path. */
  public String file(String text) {
    return Unchecked.call(() -> Files.writeString(folder.resolve("script.sql"), text)).toString();
  }

  /** {@code bin/run JOB}, with default settings. A later argument overrides an earlier one. */
  public ChildProcess.Builder binRun(String job, String... args) {
    return inFolder(ChildProcess.binRun(job).env("JAVA_OPTS", "").args(account()).args(args));
  }

  /** A command of a job, such as {@code bin/run periodic verify}. */
  public ChildProcess.Builder binRunCommand(String job, String command, String... args) {
    return inFolder(
        ChildProcess.binRun(job).env("JAVA_OPTS", "").args(command).args(account()).args(args));
  }

  private String[] account() {
    return db.args("--mysql.url", url(db));
  }

  /**
   * A peer's main class, in a JVM with default flags and the logging of bin/run. Its class path has
   * Flink's jars, as that of bin/run does, and the stock connectors in place of the job's jar.
   */
  public ChildProcess.Builder java(Class<?> main, String... args) {
    String flink = Unchecked.call(() -> Files.readString(Path.of("target", "flink.classpath")));
    Stream<String> connectors =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .map(entry -> Path.of(entry).toAbsolutePath())
            .filter(entry -> PEERS_JARS.matcher(entry.getFileName().toString()).matches())
            .map(Path::toString);
    String classPath =
        Stream.concat(connectors, Stream.of(flink.strip().split(File.pathSeparator)))
            .distinct()
            .collect(Collectors.joining(File.pathSeparator));
    return inFolder(
        ChildProcess.command(Path.of(System.getProperty("java.home"), "bin", "java").toString())
            .args(
                ChildProcess.JVM_FLAGS.stream()
                    .filter(flag -> flag.startsWith("--add-opens"))
                    .toArray(String[]::new))
            .args("-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + folder, "-Dlog.file=log/peer.log")
            .args(
                "-Dlog4j2.configurationFile="
                    + Path.of("../bin/log4j2.properties").toAbsolutePath())
            .args("-cp", classPath, Peer.class.getName(), main.getName())
            .args(args));
  }

  /** Runs a peer's main class. If that fails, Flink's threads would keep the JVM alive. */
  public static final class Peer {
    private Peer() {}

    public static void main(String[] args) {
      try {
        Object rest = Arrays.copyOfRange(args, 1, args.length);
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
      } catch (ReflectiveOperationException | LinkageError e) {
        e.printStackTrace(System.err);
        System.exit(1);
      }
    }
  }

  /** For the main class of a stock peer: the tuning that every such peer gets. */
  public static Configuration stockTuning() {
    Configuration config = new Configuration();
    config.setString("parallelism.default", "2");
    config.setString("pipeline.object-reuse", "true");
    config.setString("execution.checkpointing.interval", "5 s");
    config.setString("execution.checkpointing.dir", Path.of("state").toUri().toString());
    for (String address :
        List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      config.setString(address, Host.LOOPBACK);
    }
    return config;
  }

  /** The folder that has mysqldump and mysql: one on the PATH, or that of mysqld. */
  public static Optional<Path> clientTools() {
    Optional<Path> besideServer =
        Backend.get() == Backend.LOCAL ? Optional.of(LocalMySql.program()) : Optional.empty();
    return Stream.concat(Host.findProgram("mysqldump").stream(), besideServer.stream())
        .map(program -> program.toAbsolutePath().resolveSibling(""))
        .filter(tools -> Files.isExecutable(tools.resolve("mysqldump")))
        .filter(tools -> Files.isExecutable(tools.resolve("mysql")))
        .findFirst();
  }

  /** {@code mysqldump | mysql} of one table's rows. It reads none of the user's option files. */
  public ChildProcess.Builder dumpAndLoad(Database from, String table) {
    String address = proxy == null ? Host.LOOPBACK + ":" + db.server().port() : proxy.address();
    String login =
        "--no-defaults --protocol=TCP --host=%s --user=%s"
            .formatted(address.replace(":", " --port="), db.username());
    String pipe =
        """
        "$0/mysqldump" %s --single-transaction --no-create-info --no-tablespaces --skip-triggers \
        --set-gtid-purged=OFF %s %s | "$0/mysql" %1$s %s"""
            .formatted(login, from.name(), table, db.name());
    return ChildProcess.command("bash", "-o", "pipefail", "-c", pipe)
        .args(clientTools().orElseThrow().toString())
        .env("MYSQL_PWD", db.password());
  }

  /** The Flink distribution in the property {@code flink.dist} or the variable FLINK_HOME. */
  public static Optional<String> distribution() {
    return Optional.ofNullable(System.getProperty("flink.dist", System.getenv("FLINK_HOME")))
        .filter(home -> !home.isBlank());
  }

  /**
   * {@code flink run} of the module's jar. First it starts a new cluster of the distribution, with
   * the memory and the JVM flags that it came with, and one TaskManager of two slots.
   */
  public ChildProcess.Builder flinkRun(String... args) {
    String home =
        distribution()
            .orElseThrow(() -> new IllegalStateException("Set FLINK_HOME to a Flink 2.2 folder."));
    System.setProperty("flink.dist", home);
    int restPort = Host.freePort();
    Configuration config = GlobalConfiguration.loadConfiguration(Path.of(home, "conf").toString());
    config.addAll(Flink.clusterDefaults());
    config
        .set(RestOptions.PORT, restPort)
        .set(JobManagerOptions.ADDRESS, Host.LOOPBACK)
        .set(JobManagerOptions.PORT, Host.freePort())
        .set(TaskManagerOptions.NUM_TASK_SLOTS, 2)
        .set(CoreOptions.DEFAULT_PARALLELISM, 2)
        .set(
            CheckpointingOptions.CHECKPOINTS_DIRECTORY, folder.resolve("state").toUri().toString());
    Distribution flink = Unchecked.call(() -> Distribution.install(config));
    daemons.add(flink.jobManager().start());
    daemons.add(flink.taskManager().start());
    RestApi rest = new RestApi(restPort);
    daemons.get(1).await("its slots", () -> rest.get("/overview").path("slots-total").asInt() > 0);
    return inFolder(
        flink.client().args("run", FlinkCluster.moduleJar().toString()).args(account()).args(args));
  }

  private ChildProcess.Builder inFolder(ChildProcess.Builder program) {
    return program.directory(folder);
  }

  /** The processes of the cluster, which count as a part of the program. */
  List<ChildProcess> daemons() {
    return daemons;
  }

  @Override
  public void close() {
    daemons.forEach(ChildProcess::kill);
    if (proxy != null) {
      proxy.close();
    }
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
