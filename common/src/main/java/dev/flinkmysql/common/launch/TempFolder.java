package dev.flinkmysql.common.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FileUtils;

/**
 * The folder that bin/run makes for all temporary files of one JVM. The JVM locks a file in it, and
 * deletes the folder at its end. After kill -9 that file is still there and its lock is free. Only
 * then does a later start delete the files of another folder.
 *
 * @param lock is kept here, because the lock ends when its channel is collected as garbage
 */
record TempFolder(File folder, FileChannel lock) {
  private static final String LOCK_FILE = "bin-run.lock";

  static TempFolder claim(File folder) throws IOException {
    Path own = folder.toPath().toAbsolutePath();
    // Other starts look for the file by its name, so it gets that name only when it is locked.
    FileChannel lock = FileChannel.open(own.resolve("starting"), CREATE, WRITE);
    lock.lock();
    Files.move(own.resolve("starting"), own.resolve(LOCK_FILE));
    deleteAbandonedBeside(own);
    // This loads the classes that delete() needs, for which there may be no metaspace later.
    FileUtils.deleteDirectory(Files.createTempDirectory(own, null).toFile());
    return new TempFolder(folder, lock);
  }

  private static void deleteAbandonedBeside(Path own) {
    File[] others = own.toFile().getParentFile().listFiles();
    for (File other : others == null ? new File[0] : others) {
      try {
        if (other.getName().startsWith("flink-mysql-run.")
            && !other.toPath().equals(own)
            && Files.getOwner(other.toPath(), NOFOLLOW_LINKS).equals(Files.getOwner(own))) {
          deleteIfAbandoned(other);
        }
      } catch (IOException ignored) {
        // It has no lock file, or another start is deleting it.
      }
    }
  }

  private static void deleteIfAbandoned(File other) throws IOException {
    // A JVM that could not start leaves an empty folder. File.delete() deletes no other folder.
    long age = System.currentTimeMillis() - other.lastModified();
    if (Files.isDirectory(other.toPath(), NOFOLLOW_LINKS)
        && age > TimeUnit.DAYS.toMillis(1)
        && other.delete()) {
      return;
    }
    try (FileChannel lock = FileChannel.open(other.toPath().resolve(LOCK_FILE), WRITE)) {
      if (lock.tryLock() != null) {
        FileUtils.deleteDirectory(other);
      }
    }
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
