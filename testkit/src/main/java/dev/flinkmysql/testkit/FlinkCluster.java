package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.FlinkInstallation.Distribution;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * A JobManager and two TaskManagers of two slots, each in its own JVM with only Flink's jars, that
 * run the module's packaged jar. It shows the class-loading and shading faults that a MiniCluster
 * hides.
 */
public final class FlinkCluster implements AutoCloseable {
  private static final int TASK_MANAGERS = 2;

  /** The names of the threads that an idle TaskManager may have. */
  private static final Pattern FLINKS_OWN_THREADS =
      Pattern.compile(
          "(?i)(flink[- ]|pekko|ForkJoinPool\\.commonPool|CompletableFutureDelayScheduler"
              + "|process reaper|New I/O|Hashed wheel|globalEventExecutor|Log4j2|TaskExecutor"
              + "|FileChannelManager|IOManager|Keep-Alive|Attach Listener|main$|Reference Handler|Finalizer"
              + "|Signal Dispatcher|Notification Thread|Common-Cleaner|taskmanager_\\d+-main-scheduler"
              // Unnamed, but numbered before a job can start any: the blob caches' and the slots'.
              + "|Timer-[01]$|pool-[1-4]-thread-1$).*");

  private final int restPort = Host.freePort();
  private final RestApi rest = new RestApi(restPort);
  private final Path jar = moduleJar();
  private final FlinkInstallation flink;
  private final RestClusterClient<String> client;
  private final ChildProcess.Builder jobManagerCommand;
  private final @Nullable ChildProcess zooKeeper;
  private ChildProcess jobManager;
  private final Map<String, ChildProcess> taskManagers = new LinkedHashMap<>();
  private final List<RunningJob> submitted = new ArrayList<>();

  private enum Mode {
    JARS,
    DISTRIBUTION,
    APPLICATION,
    HIGHLY_AVAILABLE_APPLICATION
  }

  private FlinkCluster(Mode mode, String... args) throws Exception {
    Configuration config = configuration(restPort);
    client = new RestClusterClient<>(new Configuration(config), "testkit");
    boolean highlyAvailable = mode == Mode.HIGHLY_AVAILABLE_APPLICATION;
    int zooKeeperPort = Host.freePort();
    if (highlyAvailable) {
      addHighAvailability(config, zooKeeperPort);
    }
    flink =
        mode == Mode.JARS ? FlinkInstallation.Jars.install(config) : Distribution.install(config);
    jobManagerCommand =
        mode == Mode.APPLICATION || highlyAvailable
            ? distribution().application(jar).args(args)
            : flink.jobManager();
    zooKeeper = highlyAvailable ? distribution().zooKeeper(zooKeeperPort).start() : null;
    jobManager = jobManagerCommand.start();
    try {
      for (int i = 0; i < TASK_MANAGERS; i++) {
        startTaskManager();
      }
      if (!highlyAvailable) {
        awaitTaskManagers();
      }
    } catch (RuntimeException | AssertionError e) {
      close();
      throw e;
    }
  }

  /** A session cluster made of the jars that Maven marks as provided. */
  public static FlinkCluster start() {
    return Unchecked.call(() -> new FlinkCluster(Mode.JARS));
  }

  /** A session cluster of the distribution that the system property {@code flink.dist} names. */
  public static FlinkCluster startDistribution() {
    return Unchecked.call(() -> new FlinkCluster(Mode.DISTRIBUTION));
  }

  /** That distribution in application mode. {@link #job()} gives its job. */
  public static FlinkCluster startApplication(String... args) {
    return Unchecked.call(() -> new FlinkCluster(Mode.APPLICATION, args));
  }

  /**
   * The same with high availability, by the distribution's own ZooKeeper. It does not wait for the
   * TaskManagers, because a JobManager whose application is refused ends before they register.
   */
  public static FlinkCluster startHighlyAvailableApplication(String... args) {
    return Unchecked.call(() -> new FlinkCluster(Mode.HIGHLY_AVAILABLE_APPLICATION, args));
  }

  /** The module's packaged jar: target/FOLDER.jar, for a module in FOLDER. */
  public static Path moduleJar() {
    Path module = Path.of("").toAbsolutePath();
    Path jar = module.resolve("target").resolve(module.getFileName() + ".jar");
    if (!Files.exists(jar)) {
      throw new IllegalStateException(jar + " is missing. Build it with mvn package.");
    }
    return jar;
  }

  private static Configuration configuration(int restPort) {
    Configuration config = Flink.testDefaults();
    config.addAll(Flink.clusterDefaults());
    config.set(RestOptions.PORT, restPort);
    config.set(JobManagerOptions.ADDRESS, Host.LOOPBACK);
    config.set(JobManagerOptions.PORT, Host.freePort());
    config.set(TaskManagerOptions.NUM_TASK_SLOTS, 2);
    """
    web.submit.enable=false
    web.refresh-interval=100 ms
    metrics.fetcher.update-interval=200 ms
    execution.shutdown-on-application-finish=false
    heartbeat.interval=500 ms
    heartbeat.timeout=2 min
    cluster.registration.max-timeout=1 s
    cluster.registration.error-delay=300 ms
    cluster.registration.refused-registration-delay=300 ms
    taskmanager.load-balance.mode=SLOTS
    jobmanager.memory.heap.size=384m
    taskmanager.cpu.cores=2
    taskmanager.memory.framework.heap.size=128m
    taskmanager.memory.framework.off-heap.size=128m
    taskmanager.memory.task.heap.size=384m
    taskmanager.memory.task.off-heap.size=0m
    taskmanager.memory.managed.size=512m
    taskmanager.memory.network.min=64m
    taskmanager.memory.network.max=64m
    taskmanager.memory.jvm-metaspace.size=256m
    taskmanager.memory.jvm-overhead.min=192m
    taskmanager.memory.jvm-overhead.max=192m
    """
        .lines()
        .map(line -> line.split("="))
        .forEach(setting -> config.setString(setting[0], setting[1]));
    return config;
  }

  /** The results of finished jobs are kept, so that a new JobManager does not run them again. */
  private static void addHighAvailability(Configuration config, int zooKeeperPort) {
    config.set(HighAvailabilityOptions.HA_MODE, "zookeeper");
    config.set(HighAvailabilityOptions.HA_ZOOKEEPER_QUORUM, Host.LOOPBACK + ":" + zooKeeperPort);
    config.set(HighAvailabilityOptions.HA_STORAGE_PATH, Host.newFolder("ha").toUri().toString());
    // A new JobManager leads only when the session of the killed one has expired.
    config.set(HighAvailabilityOptions.ZOOKEEPER_SESSION_TIMEOUT, Duration.ofSeconds(15));
    config.setString("job-result-store.delete-on-commit", "false");
  }

  private void startTaskManager() {
    String id = Host.randomName("taskmanager-");
    taskManagers.put(id, flink.taskManager().args("-D", "taskmanager.resource-id=" + id).start());
  }

  private void awaitTaskManagers() {
    taskManagers.forEach(
        (id, process) ->
            jobManager.await(
                id + " to register",
                () -> {
                  if (!process.isAlive()) {
                    throw new Await.Hopeless(process.toString());
                  }
                  return rest.get("/taskmanagers").findValuesAsText("id").contains(id);
                }));
  }

  /** Runs {@code flink run -d JAR ARGS}, and returns the job. */
  public RunningJob submit(String... args) {
    flink.client().args("run", "-d", jar.toString()).args(args).run().awaitSuccess();
    return job();
  }

  /** Starts {@code flink run JAR ARGS}, whose process stays until the jar's main method returns. */
  public ChildProcess run(String... args) {
    return flink.client().args("run", jar.toString()).args(args).start();
  }

  /** The same with {@code -s SAVEPOINT}. */
  public ChildProcess restore(String savepoint, String... args) {
    return flink.client().args("run", "-s", savepoint, jar.toString()).args(args).start();
  }

  /** Waits for a job that no earlier call has returned, and returns it. */
  public RunningJob job() {
    jobManager.await("a job", () -> newJob().isPresent());
    RunningJob job = new ClusterJob(client, rest, newJob().orElseThrow());
    submitted.add(job);
    Await.watch(job);
    return job;
  }

  private Optional<JobID> newJob() {
    return rest.list("/jobs/overview", "/jobs")
        .filter(
            job ->
                submitted.stream()
                    .noneMatch(old -> old.id().toString().equals(job.path("jid").asText())))
        .max(Comparator.comparingLong(job -> job.path("start-time").asLong()))
        .map(job -> JobID.fromHexString(job.path("jid").asText()));
  }

  /** Starts the distribution's {@code sql-client.sh} on a script, with the module's jar added. */
  public ChildProcess sqlClient(String script) {
    return sqlClient(script, jar);
  }

  /** The same, with these jars in place of the module's. */
  public ChildProcess sqlClient(String script, Path... jars) {
    Path file = Host.newFolder("sql").resolve("script.sql");
    Unchecked.run(() -> Files.writeString(file, script));
    ChildProcess.Builder client = distribution().script("sql-client.sh");
    for (int i = 0; i < jars.length; i++) {
      // The client reads a jar's path as a URI, so it must hold no space.
      Path original = jars[i];
      Path copy = file.resolveSibling("job-" + i + ".jar");
      Unchecked.run(() -> Files.copy(original, copy));
      client.args("--jar", copy.toString());
    }
    return client
        .args("--file", file.toString())
        .args("--history", file.resolveSibling("history").toString())
        .start();
  }

  private Distribution distribution() {
    if (flink instanceof Distribution distribution) {
      return distribution;
    }
    throw new IllegalStateException("This needs FlinkCluster.startDistribution().");
  }

  /** The JobManager's process. In application mode, its output holds that of the main method. */
  public ChildProcess jobManager() {
    return jobManager;
  }

  /** Sends {@code kill -9} to the JobManager, and starts another. It needs high availability. */
  public void killJobManager() {
    jobManager.kill();
    jobManager = jobManagerCommand.start();
  }

  /** Sends {@code kill -9} to a TaskManager that runs a job, and starts another. */
  public void killTaskManager() {
    Await.until("a TaskManager to run a job", () -> busyTaskManager().isPresent());
    Objects.requireNonNull(taskManagers.remove(busyTaskManager().orElseThrow())).kill();
    startTaskManager();
  }

  private Optional<String> busyTaskManager() {
    return rest.list("/taskmanagers", "/taskmanagers")
        .filter(manager -> manager.path("freeSlots").asInt() < manager.path("slotsNumber").asInt())
        .map(manager -> manager.path("id").asText())
        .filter(taskManagers::containsKey)
        .findFirst();
  }

  /**
   * Waits until the TaskManagers, which must all be alive, have no thread that a job started. Call
   * it after a cancel.
   */
  public void awaitNoJobThreads() {
    awaitTaskManagers();
    Await.untilAsserted(
        () -> assertThat(jobThreads()).as("threads left in the TaskManagers").isEmpty());
  }

  List<String> jobThreads() {
    return taskManagers.keySet().stream()
        .flatMap(id -> rest.list("/taskmanagers/" + id + "/thread-dump", "/threadInfos"))
        .filter(thread -> !FLINKS_OWN_THREADS.matcher(thread.path("threadName").asText()).matches())
        .map(thread -> thread.path("stringifiedThreadInfo").asText())
        .toList();
  }

  @Override
  public void close() {
    submitted.forEach(RunningJob::unwatch);
    client.close();
    taskManagers.values().forEach(ChildProcess::kill);
    jobManager.kill();
    if (zooKeeper != null) {
      zooKeeper.kill();
    }
    FileUtils.deleteDirectoryQuietly(flink.home().toFile());
  }
}
