package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLConnection;
import java.util.Arrays;
import java.util.Collections;
import java.util.Optional;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Flink takes every class under org.apache.flink from a cluster's lib folder first, even if the
 * job's jar has it too. So a connector in lib would replace ours, and fail later with an unclear
 * error.
 */
final class BundledConnectors {
  private static final String CONNECTORS = "org/apache/flink/connector/";
  private static final String KAFKA = CONNECTORS + "kafka/source/KafkaSource.class";
  private static final String JDBC = CONNECTORS + "jdbc/JdbcConnectionOptions.class";
  private static final String KAFKA_CLIENT = "org.apache.kafka.clients.consumer.ConsumerRecord";

  private BundledConnectors() {}

  /** Refuses a cluster whose lib folder has another version of a connector that the jar holds. */
  static void requireNoOtherVersion(ClassLoader job) throws IOException {
    if (job instanceof URLClassLoader jar && jar.getParent() != null) {
      requireSameVersion(jar, JDBC);
      Optional<URL> kafka = requireSameVersion(jar, KAFKA);
      if (kafka.isPresent() && !sharesKafkaClient(jar)) {
        throw refusal(
            kafka.get(),
            "with other Kafka client classes than this job's",
            " If lib holds the plain kafka-clients jar, you can instead add org.apache.kafka. to the"
                + " cluster's classloader.parent-first-patterns.additional.");
      }
    }
  }

  /** Returns the cluster's copy of the class, if both it and the jar have one. */
  private static Optional<URL> requireSameVersion(URLClassLoader jar, String file)
      throws IOException {
    URL inCluster = jar.getParent().getResource(file);
    if (inCluster == null || jar.findResource(file) == null) {
      return Optional.empty();
    }
    URLConnection connection = inCluster.openConnection();
    connection.setUseCaches(false);
    try (JarFile lib = ((JarURLConnection) connection).getJarFile()) {
      for (JarEntry entry : Collections.list(lib.entries())) {
        String name = entry.getName();
        URL ours = name.matches(CONNECTORS + ".*\\.class") ? jar.findResource(name) : null;
        if (ours != null
            && !Arrays.equals(bytes(ours.openStream()), bytes(lib.getInputStream(entry)))) {
          throw refusal(inCluster, "in place of the other version that this job is built with", "");
        }
      }
    }
    return Optional.of(inCluster);
  }

  private static boolean sharesKafkaClient(ClassLoader jar) {
    try {
      return jar.loadClass(KAFKA_CLIENT) == jar.getParent().loadClass(KAFKA_CLIENT);
    } catch (ClassNotFoundException relocated) {
      return false;
    }
  }

  private static byte[] bytes(InputStream in) throws IOException {
    try (in) {
      return in.readAllBytes();
    }
  }

  private static Refusal refusal(URL inCluster, String how, String otherCure) {
    return new Refusal(
        ("Flink would use the connector in %s %s, because a cluster's lib folder comes first.%n"
                + "Take it out of lib, and give it to the jobs that need it in their own jars or with"
                + " ADD JAR. Or run this job on a cluster of its own, in application mode.%s")
            .formatted(inCluster.getPath().replaceAll("^file:|!.*", ""), how, otherCure));
  }
}
