package dev.flinkmysql.common.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.flinkmysql.common.Refusal;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * The checkpoints of one command, as {@code JOB-IDENTITY/run-N/JOB_ID/chk-M} and, after a clean
 * stop, {@code JOB-IDENTITY/run-N/savepoint-X}. They are ordered by their numbers, because a clock
 * can go back.
 */
@Internal
public final class StateDirectory implements AutoCloseable {
  private final Path directory;
  private final FileChannel lock;
  private @Nullable Path newest;
  private long lastRun;

  private StateDirectory(Path directory, FileChannel lock) {
    this.directory = directory;
    this.lock = lock;
  }

  public static StateDirectory lock(Path root, String job, String identity) throws IOException {
    String hash = UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)).toString().replace("-", "");
    Path directory = root.resolve(job + "-" + hash.substring(0, 12));
    FileChannel lock;
    try {
      lock = FileChannel.open(Files.createDirectories(directory).resolve("lock"), CREATE, WRITE);
    } catch (IOException e) {
      throw new Refusal("Cannot write to " + root + ". Choose another folder with --state.dir.");
    }
    if (lock.tryLock() == null) {
      lock.close();
      throw new Refusal("This job is already running: another process holds " + directory + ".");
    }
    StateDirectory state = new StateDirectory(directory, lock);
    state.keepNewestRun();
    return state;
  }

  /** The checkpoint or savepoint to resume from. */
  public Optional<Path> newest() {
    return Optional.ofNullable(newest);
  }

  public Path thisRun() {
    return directory.resolve("run-" + (lastRun + 1));
  }

  /** A file of the job's own, which lasts as long as the state. */
  public Path file(String name) {
    return directory.resolve(name);
  }

  /** For Flink's settings. Not {@code toUri}: Flink does not decode the %20 of a space. */
  public static String uri(Path path) {
    return "file://" + path.toAbsolutePath();
  }

  /** Deletes the checkpoints, and keeps the lock. */
  public void startOver() throws IOException {
    for (Path run : runs()) {
      FileUtils.deleteDirectory(run.toFile());
    }
    newest = null;
  }

  public void delete() throws IOException {
    FileUtils.deleteDirectory(directory.toFile());
  }

  /** A refused run leaves nothing behind. */
  @Override
  public void close() throws IOException {
    String[] files = directory.toFile().list();
    if (files != null && List.of(files).equals(List.of("lock"))) {
      delete();
    }
    lock.close();
  }

  /**
   * Deletes the other runs. A run's checkpoints never refer to the files that it was restored from.
   */
  private void keepNewestRun() throws IOException {
    for (Path run : runs()) {
      if (newest == null) {
        newest = newestIn(run).orElse(null);
        if (newest != null) {
          lastRun = number(run);
          continue;
        }
      }
      FileUtils.deleteDirectory(run.toFile());
    }
  }

  private List<Path> runs() throws IOException {
    try (Stream<Path> children = Files.list(directory)) {
      return children
          .filter(child -> child.getFileName().toString().matches("run-\\d+"))
          .sorted(Comparator.comparing(StateDirectory::number).reversed())
          .toList();
    }
  }

  /** Flink gives a checkpoint its _metadata file, by a rename, only when it is complete. */
  private static Optional<Path> newestIn(Path run) throws IOException {
    try (Stream<Path> paths = Files.walk(run, 2)) {
      return paths
          .filter(path -> Files.exists(path.resolve("_metadata")))
          .max(Comparator.comparing(StateDirectory::number));
    }
  }

  /** A savepoint is only taken to stop, so it is the last of its run. */
  private static long number(Path path) {
    String name = path.getFileName().toString();
    return name.startsWith("savepoint-")
        ? Long.MAX_VALUE
        : Long.parseLong(name.substring(name.indexOf('-') + 1));
  }
}
