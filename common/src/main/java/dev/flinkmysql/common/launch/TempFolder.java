package dev.flinkmysql.common.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * The folder that bin/run makes for all temporary files of one JVM. The JVM holds a lock in it, and
 * deletes it at its end. After kill -9 the lock is free, and so the next start deletes the folder.
 *
 * @param lock is kept here, because the lock ends when its channel is collected as garbage
 */
record TempFolder(File folder, FileChannel lock) {
  private static final String NAME = "flink-mysql-run\\.\\w+";

  /** Returns null if this JVM's temporary folder is not one that bin/run has made. */
  static @Nullable TempFolder claim() throws IOException {
    File own = new File(System.getProperty("java.io.tmpdir")).getAbsoluteFile();
    if (!own.getName().matches(NAME)) {
      return null;
    }
    FileChannel lock = openLock(own);
    lock.lock();
    File[] siblings = Objects.requireNonNullElse(own.getParentFile().listFiles(), new File[0]);
    for (File other : siblings) {
      if (other.getName().matches(NAME) && !other.equals(own)) {
        deleteIfAbandoned(other, own.toPath());
      }
    }
    // This loads the classes that delete() needs, for which there may be no metaspace later.
    FileUtils.deleteDirectory(Files.createTempDirectory(own.toPath(), null).toFile());
    return new TempFolder(own, lock);
  }

  private static void deleteIfAbandoned(File other, Path own) {
    try {
      // A JVM that is just starting holds no lock yet. Its folder is new, and has no other file.
      String[] files = Objects.requireNonNullElse(other.list(), new String[0]);
      boolean starting =
          files.length <= 1 && System.currentTimeMillis() - other.lastModified() < 60_000;
      if (!starting && Files.getOwner(other.toPath(), NOFOLLOW_LINKS).equals(Files.getOwner(own))) {
        try (FileChannel lock = openLock(other)) {
          if (lock.tryLock() != null) {
            FileUtils.deleteDirectory(other);
          }
        }
      }
    } catch (IOException ignored) {
      // Another start is deleting the same folder.
    }
  }

  private static FileChannel openLock(File folder) throws IOException {
    return FileChannel.open(folder.toPath().resolve("lock"), CREATE, WRITE);
  }

  void delete() {
    for (int attempt = 0; attempt < 10 && folder.exists(); attempt++) {
      try {
        FileUtils.deleteDirectory(folder);
      } catch (IOException | OutOfMemoryError ignored) {
        // Flink's threads are still running, and may have taken the memory or added a file.
      }
    }
  }
}
