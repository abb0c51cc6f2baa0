package dev.flinkmysql.testkit;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What this JVM borrows from the machine, and gives back even when it is killed. */
final class Host {
  static final String LOOPBACK = "127.0.0.1";

  private static final Set<Integer> PORTS_GIVEN = new HashSet<>();
  private static @Nullable Path scratch;

  private Host() {}

  /**
   * A free port below the range that systems use for outgoing connections, so that none of those
   * takes it while its server is down.
   */
  static synchronized int freePort() {
    while (true) {
      int port = ThreadLocalRandom.current().nextInt(12_000, 32_000);
      if (PORTS_GIVEN.add(port) && isFree(port)) {
        return port;
      }
    }
  }

  private static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return socket.isBound();
    } catch (BindException taken) {
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A new private folder, deleted when this JVM ends. */
  static synchronized Path newFolder(String prefix) {
    if (scratch == null) {
      scratch = Unchecked.call(() -> Files.createTempDirectory("testkit"));
      // The pause lets the servers that write there die first.
      afterThisJvm("sleep 1; rm -rf \"$1\"", scratch.toString());
    }
    Path parent = scratch;
    return Unchecked.call(() -> Files.createTempDirectory(parent, prefix));
  }

  /** A new file under target/logs, which stays for reading after a failure. */
  static Path newLog(String name, String suffix) {
    Path folder = Path.of("target", "logs").toAbsolutePath();
    return Unchecked.call(
        () -> Files.createTempFile(Files.createDirectories(folder), name + "-", suffix));
  }

  /**
   * Runs a shell script once this JVM is gone, however it ends: the shell waits for the end of a
   * pipe that only this JVM holds open. Killing the returned process calls the script off.
   */
  static Process afterThisJvm(String script, String argument) {
    return Unchecked.call(
        new ProcessBuilder("sh", "-c", "trap '' INT TERM HUP; read _; " + script, "sh", argument)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
            ::start);
  }

  static Optional<Path> findProgram(String name) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .map(folder -> Path.of(folder, name))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** The system property {@code testkit.NAME}, else the variable {@code TESTKIT_NAME}. */
  static Optional<String> setting(String name) {
    return Optional.ofNullable(System.getProperty("testkit." + name))
        .or(() -> Optional.ofNullable(System.getenv("TESTKIT_" + name.toUpperCase(Locale.ROOT))))
        .filter(value -> !value.isBlank());
  }

  static void copyFolder(Path from, Path to) {
    Unchecked.run(
        () -> {
          try (Stream<Path> paths = Files.walk(from)) {
            for (Path path : paths.toList()) {
              Files.copy(
                  path, to.resolve(from.relativize(path)), StandardCopyOption.COPY_ATTRIBUTES);
            }
          }
        });
  }

  static String randomName(String prefix) {
    return prefix + UUID.randomUUID().toString().substring(0, 8);
  }
}
