package dev.flinkmysql.testkit;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import kafka.tools.StorageTool;

/** A KRaft broker from the Maven artifacts, in a JVM of its own. */
final class LocalKafka {
  private LocalKafka() {}

  static Server server(Map<String, String> settings, String clusterId) {
    Path folder = Host.newFolder("kafka");
    Path file = folder.resolve("server.properties");
    Properties properties = new Properties();
    properties.putAll(settings);
    properties.setProperty("log.dirs", folder.resolve("data").toString());
    try (OutputStream out = Files.newOutputStream(file)) {
      properties.store(out, null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new LocalServer(
        ChildProcess.java(LocalKafka.class).jvmFlags("-Xmx512m").args(file.toString(), clusterId),
        folder);
  }

  /** Formats the log folder and runs the broker, sparing the start of a second JVM. */
  public static void main(String[] args) {
    StorageTool.execute(
        new String[] {"format", "--ignore-formatted", "-c", args[0], "-t", args[1]}, System.out);
    kafka.Kafka.main(new String[] {args[0]});
  }
}
