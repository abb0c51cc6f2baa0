package dev.flinkmysql.testkit;

import java.net.InetAddress;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;

/** The one real Kafka broker that this JVM's tests share. */
public final class KafkaServer {
  private static final String CLUSTER_ID = "ZmxpbmstbXlzcWwtdGVzdA";
  private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule";

  private static @Nullable KafkaServer shared;

  private final int port = Host.freePort();
  private final int saslPort = Host.freePort();
  private final String saslPassword = Host.randomName("pw-");
  private final Server server;

  private KafkaServer() {
    if (Backend.get() == Backend.LOCAL) {
      server = LocalKafka.server(settings(Host.LOOPBACK), CLUSTER_ID);
    } else {
      Map<String, String> env = new HashMap<>(Map.of("CLUSTER_ID", CLUSTER_ID));
      settings("0.0.0.0")
          .forEach(
              (key, value) ->
                  env.put("KAFKA_" + key.toUpperCase(Locale.ROOT).replace('.', '_'), value));
      server =
          new ContainerServer(
              "apache/kafka:4.2.0", Map.of(port, port, saslPort, saslPort), env, List.of());
    }
    start();
  }

  static synchronized KafkaServer shared() {
    if (shared == null) {
      shared = new KafkaServer();
    }
    return shared;
  }

  /**
   * The ports are the same inside a container as outside, so one advertised address serves both.
   */
  private Map<String, String> settings(String bindAddress) {
    String controller = Host.LOOPBACK + ":" + Host.freePort();
    String listeners = "PLAINTEXT://%1$s:" + port + ",LOGIN://%1$s:" + saslPort;
    Map<String, String> settings = new HashMap<>();
    settings.put("node.id", "1");
    settings.put("process.roles", "broker,controller");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("listeners", listeners.formatted(bindAddress) + ",CONTROLLER://" + controller);
    settings.put("advertised.listeners", listeners.formatted(Host.LOOPBACK));
    settings.put(
        "listener.security.protocol.map",
        "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_PLAINTEXT");
    settings.put("sasl.enabled.mechanisms", "PLAIN");
    settings.put(
        "listener.name.login.plain.sasl.jaas.config",
        "%s required user_job=\"%2$s\" user_guest=\"%2$s\";".formatted(LOGIN, saslPassword));
    settings.put(
        "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
    settings.put("super.users", "User:ANONYMOUS;User:job");
    settings.put("auto.create.topics.enable", "false");
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("transaction.state.log.num.partitions", "1");
    settings.put("transaction.state.log.replication.factor", "1");
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("log.cleaner.dedupe.buffer.size", "2097152");
    settings.put("log.cleaner.backoff.ms", "500");
    // Room for messages past a job's own size limit.
    settings.put("message.max.bytes", Integer.toString(Topic.MAX_MESSAGE_BYTES));
    return settings;
  }

  private void start() {
    server.start(
        () -> {
          new Socket(InetAddress.getLoopbackAddress(), port).close();
          try (Admin admin = admin()) {
            return !admin.describeCluster().nodes().get(5, TimeUnit.SECONDS).isEmpty();
          }
        });
  }

  int port() {
    return port;
  }

  public String bootstrapServers() {
    return Host.LOOPBACK + ":" + port;
  }

  /** A second listener, which asks for the login in {@link #saslProperties()}. */
  public String saslBootstrapServers() {
    return Host.LOOPBACK + ":" + saslPort;
  }

  /** The login of an account that may do everything. */
  public Map<String, String> saslProperties() {
    return saslProperties("job");
  }

  /** The login of an account that may do only what {@link Topic#allowGuest} gives it. */
  public Map<String, String> guestProperties() {
    return saslProperties("guest");
  }

  private Map<String, String> saslProperties(String user) {
    return Map.of(
        "security.protocol", "SASL_PLAINTEXT",
        "sasl.mechanism", "PLAIN",
        "sasl.jaas.config",
            "%s required username=\"%s\" password=\"%s\";".formatted(LOGIN, user, saslPassword));
  }

  /** A new admin client, for the caller to close. */
  public Admin admin() {
    return Admin.create(Map.<String, Object>of("bootstrap.servers", bootstrapServers()));
  }

  /** Shuts the broker down, and starts it again on the same port and data. */
  public synchronized void restart() {
    server.stop();
    start();
  }
}
