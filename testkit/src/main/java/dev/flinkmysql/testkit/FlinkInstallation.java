package dev.flinkmysql.testkit;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.TaskManagerOptions;

/** A configured Flink whose processes can be started: Maven's jars, or a distribution. */
sealed interface FlinkInstallation {
  Path home();

  ChildProcess.Builder jobManager();

  ChildProcess.Builder taskManager();

  ChildProcess.Builder client();

  private static void writeConfig(Path home, Configuration config) throws IOException {
    Files.write(
        Files.createDirectories(home.resolve("conf")).resolve("config.yaml"),
        ConfigurationUtils.convertConfigToWritableLines(config, true));
  }

  /** The module's provided-scope jars, which the build lists in target/flink.classpath. */
  record Jars(Path home, String classPath) implements FlinkInstallation {
    static Jars install(Configuration config) throws IOException {
      Path home = Host.newFolder("flink");
      writeConfig(home, config);
      try (InputStream logging = Jars.class.getResourceAsStream("/log4j2-test.properties")) {
        Files.copy(Objects.requireNonNull(logging), home.resolve("conf/log4j2.properties"));
      }
      // Flink needs these two codecs, but Maven stops calling them provided once Kafka does too.
      Stream<String> codecs =
          Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
              .filter(jar -> jar.matches(".*/(lz4|snappy)-java-[^/]*\\.jar"));
      String provided = Files.readString(Path.of("target", "flink.classpath")).strip();
      return new Jars(
          home,
          Stream.concat(Stream.of(provided, home.resolve("conf").toString()), codecs)
              .collect(Collectors.joining(File.pathSeparator)));
    }

    @Override
    public ChildProcess.Builder jobManager() {
      return daemon("jobmanager", "entrypoint.StandaloneSessionClusterEntrypoint");
    }

    @Override
    public ChildProcess.Builder taskManager() {
      return daemon("taskmanager", "taskexecutor.TaskManagerRunner");
    }

    private ChildProcess.Builder daemon(String name, String mainClass) {
      return ChildProcess.java(name, classPath, "org.apache.flink.runtime." + mainClass)
          .jvmFlags("-Xmx512m")
          .args("--configDir", home.resolve("conf").toString());
    }

    @Override
    public ChildProcess.Builder client() {
      return ChildProcess.java("client", classPath, "org.apache.flink.client.cli.CliFrontend")
          .env("FLINK_CONF_DIR", home.resolve("conf").toString());
    }
  }

  /** A copy of the distribution that the system property {@code flink.dist} names. */
  record Distribution(Path home) implements FlinkInstallation {
    static Distribution install(Configuration settings) throws IOException {
      String original =
          Objects.requireNonNull(
              System.getProperty("flink.dist"), "Pass -Dflink.dist=FLINK_FOLDER");
      Path home = Host.newFolder("dist").resolve("flink");
      Host.copyFolder(Path.of(original).toRealPath(), home);
      Configuration config = GlobalConfiguration.loadConfiguration(home.resolve("conf").toString());
      config.removeConfig(JobManagerOptions.TOTAL_PROCESS_MEMORY);
      config.removeConfig(TaskManagerOptions.TOTAL_PROCESS_MEMORY);
      config.set(
          CoreOptions.FLINK_JVM_OPTIONS,
          config.get(CoreOptions.FLINK_JVM_OPTIONS)
              + " "
              + String.join(" ", ChildProcess.JVM_FLAGS));
      config.addAll(settings);
      writeConfig(home, config);
      return new Distribution(home);
    }

    @Override
    public ChildProcess.Builder jobManager() {
      return script("jobmanager.sh").args("start-foreground");
    }

    /** A JobManager in application mode, which runs the jar's main class itself. */
    ChildProcess.Builder application(Path jar) throws IOException {
      Files.copy(jar, Files.createDirectories(home.resolve("usrlib")).resolve("job.jar"));
      try (JarFile file = new JarFile(jar.toFile())) {
        String mainClass = file.getManifest().getMainAttributes().getValue("Main-Class");
        return script("standalone-job.sh").args("start-foreground", "--job-classname", mainClass);
      }
    }

    /** The ZooKeeper that the distribution holds, on a loopback port. */
    ChildProcess.Builder zooKeeper(int port) throws IOException {
      Path config =
          Files.write(
              home.resolve("conf/zoo.cfg"),
              List.of(
                  "dataDir=" + home.resolve("zookeeper"),
                  "clientPortAddress=" + Host.LOOPBACK,
                  "clientPort=" + port,
                  "admin.enableServer=false"));
      return ChildProcess.java(
              "zookeeper",
              home.resolve("lib/*").toString(),
              "org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain")
          .args(config.toString());
    }

    @Override
    public ChildProcess.Builder taskManager() {
      return script("taskmanager.sh").args("start-foreground");
    }

    @Override
    public ChildProcess.Builder client() {
      return script("flink");
    }

    ChildProcess.Builder script(String name) {
      return ChildProcess.command(home.resolve("bin").resolve(name).toString())
          .env("JAVA_HOME", System.getProperty("java.home"))
          .env("FLINK_CONF_DIR", home.resolve("conf").toString())
          .env("FLINK_PID_DIR", home.resolve("log").toString());
    }
  }
}
