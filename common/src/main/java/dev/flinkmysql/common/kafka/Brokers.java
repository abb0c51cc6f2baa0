package dev.flinkmysql.common.kafka;

import static java.util.stream.Collectors.toMap;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.FailureText;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer.PartitionOffsetsRetriever;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** A job's requests to Kafka's admin API, for topics, settings and offsets. Thread-safe. */
final class Brokers implements PartitionOffsetsRetriever, AutoCloseable {
  /** The stock connector uses these negative markers in place of offsets, also in its state. */
  static final long BEGINNING = -2;

  private static final long COMMITTED = -3;

  private static final int CHECK_SECONDS = 8;
  private static final int RETRIES_FOR_MISSING_TOPIC = 20;
  private static final long MILLIS_BETWEEN_RETRIES = 250;

  private final Properties properties;
  private final Admin admin;

  Brokers(Properties properties) {
    this.properties = properties;
    this.admin = Admin.create(properties);
  }

  /** Asks Kafka before the job is submitted, when a failure is a refusal. */
  static <T> T ask(Map<?, ?> client, Function<Brokers, T> question) {
    Properties settings = new Properties();
    settings.putAll(client);
    settings.put(CommonClientConfigs.DEFAULT_API_TIMEOUT_MS_CONFIG, CHECK_SECONDS * 1000);
    settings.put(CommonClientConfigs.REQUEST_TIMEOUT_MS_CONFIG, CHECK_SECONDS * 1000);
    try (Brokers brokers = new Brokers(settings)) {
      return question.apply(brokers);
    } catch (Fatal stop) {
      throw new Refusal(String.valueOf(stop.getMessage()));
    } catch (KafkaException e) {
      throw new Refusal(
          "Cannot use Kafka at %s: %s.%nCheck the brokers' addresses, and any SASL and TLS settings."
              .formatted(
                  client.get(CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG), cause(e, client)),
          e instanceof RetriableException ? e : null);
    }
  }

  /**
   * Kafka's own message about a wrong JAAS line is not shown, because it can quote the password.
   */
  private static String cause(KafkaException failure, Map<?, ?> client) {
    if (ExceptionUtils.findThrowable(failure, TimeoutException.class).isPresent()) {
      return "no answer in " + CHECK_SECONDS + " s";
    }
    Throwable root = FailureText.root(failure);
    if (root instanceof IllegalArgumentException && client.containsKey("sasl.jaas.config")) {
      return "sasl.jaas.config is not of the form MODULE required KEY=\"VALUE\"...;";
    }
    return root.getClass().getSimpleName() + ": " + root.getMessage();
  }

  static Fatal denied(String topic) {
    return new Fatal(
        """
        Kafka does not let this account use the topic '%s'.
        Allow it the operation READ on a topic that the job reads, and WRITE on one that it writes."""
            .formatted(topic));
  }

  static Fatal loginRefused(SaslAuthenticationException refusal) {
    return new Fatal(
        "Kafka does not accept this job's login: %s.%nCheck the account and its password, then start the job again. No data is lost."
            .formatted(refusal.getMessage()));
  }

  List<String> matching(Pattern pattern) {
    return await(admin.listTopics().names()).stream().filter(pattern.asMatchPredicate()).toList();
  }

  /** Describes the topics, and leaves out those that do not exist. */
  Map<String, TopicDescription> describe(Collection<String> topics) {
    Map<String, TopicDescription> found = new HashMap<>();
    admin
        .describeTopics(topics, new DescribeTopicsOptions().includeAuthorizedOperations(true))
        .topicNameValues()
        .forEach(
            (topic, answer) -> {
              try {
                found.put(topic, await(answer));
              } catch (UnknownTopicOrPartitionException | InvalidTopicException missing) {
                found.remove(topic);
              } catch (TopicAuthorizationException e) {
                throw denied(topic);
              }
            });
    return found;
  }

  /** As {@link #describe}, but stops if the brokers say that the account lacks this permission. */
  Collection<TopicDescription> describeAllowed(Collection<String> topics, AclOperation operation) {
    Collection<TopicDescription> found = describe(topics).values();
    for (TopicDescription topic : found) {
      Set<AclOperation> allowed = topic.authorizedOperations();
      if (allowed != null && !allowed.isEmpty() && !allowed.contains(operation)) {
        throw denied(topic.name());
      }
    }
    return found;
  }

  /** As {@link #describe}, but gives a broker that lags a few seconds to learn of a topic. */
  Map<String, TopicDescription> describePatiently(Collection<String> topics) {
    Map<String, TopicDescription> found = describe(topics);
    for (int i = 0; i < RETRIES_FOR_MISSING_TOPIC && !found.keySet().containsAll(topics); i++) {
      try {
        Thread.sleep(MILLIS_BETWEEN_RETRIES);
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      }
      found = describe(topics);
    }
    return found;
  }

  /**
   * How long a compacted topic keeps a tombstone, in milliseconds. Empty for any other topic. One
   * whose settings the account may not see could be compacted, so it gets Kafka's default of a day.
   */
  OptionalLong tombstoneMillis(String topic) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Map<String, String> settings = new HashMap<>();
    try {
      for (Config config : await(admin.describeConfigs(List.of(resource)).all()).values()) {
        config.entries().forEach(entry -> settings.put(entry.name(), entry.value()));
      }
    } catch (RetriableException outage) {
      throw outage;
    } catch (ApiException hidden) {
      settings.put("cleanup.policy", "compact");
    }
    return settings.getOrDefault("cleanup.policy", "").contains("compact")
        ? OptionalLong.of(Long.parseLong(settings.getOrDefault("delete.retention.ms", "86400000")))
        : OptionalLong.empty();
  }

  /**
   * The first offset with this timestamp or a later one, or else the partition's end. A timestamp
   * in the future says nothing of a message's age, so it also gives the end.
   */
  long firstOffsetSince(TopicPartition partition, long time) {
    ListOffsetsResultInfo found =
        await(
            admin
                .listOffsets(Map.of(partition, OffsetSpec.forTimestamp(Math.max(0, time))))
                .partitionResult(partition));
    return found.offset() >= 0 && found.timestamp() <= System.currentTimeMillis()
        ? found.offset()
        : endOffsets(List.of(partition)).getOrDefault(partition, 0L);
  }

  /** Replaces the markers with offsets. */
  Map<TopicPartition, Long> resolve(Map<TopicPartition, Long> marked) {
    Map<TopicPartition, Long> offsets = new HashMap<>(marked);
    offsets.putAll(committedOffsets(with(offsets, COMMITTED)));
    String reset = properties.getProperty(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "");
    if (reset.strip().equalsIgnoreCase("latest")) {
      offsets.putAll(endOffsets(with(offsets, COMMITTED)));
    }
    offsets.putAll(beginningOffsets(with(offsets, COMMITTED)));
    offsets.putAll(beginningOffsets(with(offsets, BEGINNING)));
    return offsets;
  }

  private static List<TopicPartition> with(Map<TopicPartition, Long> offsets, long marker) {
    return offsets.keySet().stream()
        .filter(p -> Long.valueOf(marker).equals(offsets.get(p)))
        .toList();
  }

  /**
   * The offsets of the user's own {@code group.id}. A job never starts from the default group's.
   */
  @Override
  public Map<TopicPartition, Long> committedOffsets(Collection<TopicPartition> partitions) {
    String group = properties.getProperty(ConsumerConfig.GROUP_ID_CONFIG);
    if (group == null || partitions.isEmpty()) {
      return Map.of();
    }
    return await(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
        .entrySet()
        .stream()
        .filter(entry -> entry.getValue() != null && partitions.contains(entry.getKey()))
        .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().offset()));
  }

  @Override
  public Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions) {
    return await(offsets(partitions, p -> OffsetSpec.earliest()));
  }

  @Override
  public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
    return await(ends(partitions));
  }

  /** These ends also count the messages of open transactions. */
  KafkaFuture<Map<TopicPartition, Long>> ends(Collection<TopicPartition> partitions) {
    return offsets(partitions, p -> OffsetSpec.latest());
  }

  @Override
  public Map<TopicPartition, OffsetAndTimestamp> offsetsForTimes(Map<TopicPartition, Long> times) {
    Function<TopicPartition, OffsetSpec> time =
        partition -> OffsetSpec.forTimestamp(times.getOrDefault(partition, 0L));
    return await(offsets(times.keySet(), time)).entrySet().stream()
        .filter(entry -> entry.getValue() >= 0)
        .collect(toMap(Map.Entry::getKey, entry -> new OffsetAndTimestamp(entry.getValue(), 0)));
  }

  private KafkaFuture<Map<TopicPartition, Long>> offsets(
      Collection<TopicPartition> partitions, Function<TopicPartition, OffsetSpec> which) {
    return admin
        .listOffsets(partitions.stream().collect(toMap(Function.identity(), which)))
        .all()
        .thenApply(Brokers::offsetsOf);
  }

  private static Map<TopicPartition, Long> offsetsOf(
      Map<TopicPartition, ListOffsetsResultInfo> all) {
    return all.entrySet().stream().collect(toMap(Map.Entry::getKey, e -> e.getValue().offset()));
  }

  KafkaFuture<Void> commit(String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
    return admin.alterConsumerGroupOffsets(group, offsets).all();
  }

  /** The client's {@code default.api.timeout.ms} bounds the wait. */
  private static <T> T await(KafkaFuture<T> answer) {
    try {
      return answer.get();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SaslAuthenticationException refusal) {
        throw loginRefused(refusal);
      }
      throw e.getCause() instanceof KafkaException cause ? cause : new KafkaException(e.getCause());
    }
  }

  /** Waits a moment, so that the last commit of offsets can reach Kafka. */
  @Override
  public void close() {
    admin.close(Duration.ofSeconds(2));
  }
}
