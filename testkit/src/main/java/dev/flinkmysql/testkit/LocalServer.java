package dev.flinkmysql.testkit;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/** A server in a child process. */
final class LocalServer implements Server {
  private final ChildProcess.Builder command;
  private final Path data;
  private @Nullable ChildProcess process;

  LocalServer(ChildProcess.Builder command, Path data) {
    this.command = command;
    this.data = data;
  }

  @Override
  public void start(Callable<Boolean> ready) {
    process = command.start();
    process.await("the server to answer", ready);
  }

  @Override
  public void kill() {
    if (process != null) {
      process.kill();
    }
  }

  @Override
  public void stop() {
    if (process != null) {
      process.interrupt();
    }
  }

  @Override
  public void close() {
    kill();
    FileUtils.deleteDirectoryQuietly(data.toFile());
  }
}
