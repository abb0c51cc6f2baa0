package dev.flinkmysql.testkit;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.function.FunctionWithException;

/** Finds or installs mysqld, and gives it a data folder. */
final class LocalMySql {
  private static final String WAYS_TO_GET_ONE =
      """
      The tests need a MySQL server, and found no way to run one. Do one of these:
        - start Docker;
        - put MySQL 8's mysqld on the PATH, or name it with -Dtestkit.mysqld=FILE or TESTKIT_MYSQLD;
        - put micromamba, mamba or conda on the PATH, to have MySQL installed from conda-forge.""";

  private LocalMySql() {}

  static Server server(int port, String rootPassword, List<String> flags) {
    Path folder = Host.newFolder("mysql");
    Path data = folder.resolve("data");
    Path accounts = folder.resolve("accounts.sql");
    Path mysqld = program();
    Host.copyFolder(withCache(cache -> emptyData(mysqld, cache, flags)), data);
    Unchecked.run(
        () ->
            Files.writeString(
                accounts,
                """
                CREATE USER IF NOT EXISTS root@'%%' IDENTIFIED BY '%s';
                GRANT ALL ON *.* TO root@'%%' WITH GRANT OPTION;
                DROP USER IF EXISTS root@localhost;
                """
                    .formatted(rootPassword)));
    return new LocalServer(
        mysqld(flags.contains(MySqlServer.KEYRING) ? Keyring.wrap(mysqld, folder) : mysqld, data)
            .args("--bind-address=" + Host.LOOPBACK, "--port=" + port, "--mysqlx=OFF")
            // Relative to the data folder: a socket's path holds only about 100 bytes.
            .args("--socket=mysql.sock", "--init-file=" + accounts, "--tmpdir=" + folder)
            .args("--secure-file-priv=NULL", "--skip-name-resolve")
            .args(flags.toArray(String[]::new)),
        folder);
  }

  static Path program() {
    return withCache(LocalMySql::findOrInstall);
  }

  /** Several builds may share the cache, so one thread of one JVM works in it at a time. */
  private static synchronized Path withCache(FunctionWithException<Path, Path, IOException> work) {
    return Unchecked.call(
        () -> {
          Path cache = Files.createDirectories(cacheFolder());
          try (FileChannel lock =
              FileChannel.open(
                  cache.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            lock.lock();
            return work.apply(cache);
          }
        });
  }

  private static Path cacheFolder() {
    String base = System.getenv("XDG_CACHE_HOME");
    return (base == null || base.isEmpty()
            ? Path.of(System.getProperty("user.home"), ".cache")
            : Path.of(base))
        .resolve("flink-mysql-patterns");
  }

  private static Path findOrInstall(Path cache) throws IOException {
    Optional<Path> found =
        Host.setting("mysqld")
            .map(Path::of)
            .or(() -> Host.findProgram("mysqld").filter(LocalMySql::isMySql8OrLater));
    if (found.isPresent()) {
      if (!Files.isExecutable(found.get())) {
        throw new IllegalStateException(found.get() + " is not a program.\n" + WAYS_TO_GET_ONE);
      }
      return found.get().toRealPath();
    }
    Path home = cache.resolve("mysql-8.4");
    if (!Files.exists(home.resolve(".complete"))) {
      Path installer =
          Stream.of("micromamba", "mamba", "conda")
              .flatMap(name -> Host.findProgram(name).stream())
              .findFirst()
              .orElseThrow(() -> new IllegalStateException(WAYS_TO_GET_ONE));
      System.out.println("[testkit] Installing MySQL from conda-forge into " + home + ", once.");
      FileUtils.deleteDirectory(home.toFile());
      try (ChildProcess install =
          ChildProcess.command(installer.toString(), "create", "-y", "-q", "-p", home.toString())
              .args("--override-channels", "-c", "conda-forge", "mysql-server=8.4.2")
              .start()) {
        install.awaitExit(Duration.ofMinutes(30));
        install.awaitSuccess();
      }
      Files.createFile(home.resolve(".complete"));
    }
    return home.resolve("bin").resolve("mysqld");
  }

  /** MariaDB installs a program of the same name. */
  private static boolean isMySql8OrLater(Path mysqld) {
    String version = ChildProcess.command(mysqld.toString(), "--version").run().output();
    return !version.contains("MariaDB") && !version.contains(" Ver 5.");
  }

  /** An initialised data folder to copy, which is much quicker than initialising each server's. */
  private static Path emptyData(Path mysqld, Path cache, List<String> flags) throws IOException {
    String[] fixedAtInitialisation =
        flags.stream()
            .filter(flag -> flag.matches("--(lower.case.table.names|innodb.page.size)=.*"))
            .toArray(String[]::new);
    int key =
        Objects.hash(
            mysqld.toString(),
            Files.getLastModifiedTime(mysqld).toMillis(),
            Arrays.hashCode(fixedAtInitialisation));
    Path data = cache.resolve("empty-data-" + Integer.toHexString(key));
    if (!Files.exists(data)) {
      Path partial = cache.resolve("initialising");
      FileUtils.deleteDirectory(partial.toFile());
      mysqld(mysqld, partial)
          .args("--initialize-insecure", "--innodb-redo-log-capacity=8M")
          .args(fixedAtInitialisation)
          .run()
          .awaitSuccess();
      // Each copy must draw a server_uuid of its own.
      Files.delete(partial.resolve("auto.cnf"));
      Files.move(partial, data);
    }
    return data;
  }

  private static ChildProcess.Builder mysqld(Path mysqld, Path data) {
    return ChildProcess.command(mysqld.toString(), "--no-defaults", "--datadir=" + data)
        .args("--user=" + System.getProperty("user.name"))
        .args(MySqlServer.UTF8MB4.toArray(String[]::new));
  }
}
