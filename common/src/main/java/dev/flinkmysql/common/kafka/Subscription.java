package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.jspecify.annotations.Nullable;

/**
 * The topics that a source reads, as they were when the job was submitted, and the rules for going
 * on from an offset. An offset counts only together with its topic's id: a topic that is deleted
 * and created again has the same name and the same offsets, with other messages.
 */
@Internal
public final class Subscription implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Stands for the topic id in state of the stock connector, and on brokers older than 2.8. */
  static final String NO_ID = Uuid.ZERO_UUID.toString();

  /** The setting for how often to look for new partitions. Zero or less means never. */
  public static final String DISCOVERY = "partition.discovery.interval.ms";

  private final Properties properties = new Properties();
  private final List<String> topics;
  private final @Nullable Pattern pattern;
  private final String group;
  private final boolean skipMissing;
  private final boolean acceptNoId;
  private final List<String> newTopicIds;
  private final Map<String, String> ids = new HashMap<>();
  private final List<TopicPartition> partitions = new ArrayList<>();

  /**
   * Refuses within seconds if the brokers do not answer or lack one of the topics.
   *
   * @param client the settings of Kafka's consumer
   * @param pattern if it is given, the source reads the topics that match it
   * @param defaultGroup gets the offsets of each checkpoint, unless the settings name a group
   * @param options the job's options, which say whether to go on after a loss or in a new topic
   */
  public Subscription(
      Map<String, String> client,
      List<String> topics,
      @Nullable Pattern pattern,
      String defaultGroup,
      Options options) {
    client.forEach((key, value) -> properties.put(key, unshaded(value)));
    this.topics = List.copyOf(topics);
    this.pattern = pattern;
    group = client.getOrDefault(CommonClientConfigs.GROUP_ID_CONFIG, defaultGroup);
    skipMissing = options.get(KafkaOptions.SKIP_MISSING);
    acceptNoId = options.get(KafkaOptions.ACCEPT_NO_TOPIC_ID);
    newTopicIds = List.of(options.find(KafkaOptions.NEW_TOPIC).orElse("").split("\\s*[,;]\\s*"));

    for (TopicDescription topic : ask(this::describe)) {
      ids.put(topic.name(), topic.topicId().toString());
      partitions.addAll(partitions(topic));
    }
    for (String topic : topics) {
      if (!ids.containsKey(topic)) {
        throw new Refusal(
            "Kafka at %s has no topic '%s'.%nCheck its name, or create the topic."
                .formatted(address(), topic));
      }
    }
  }

  /** Names the default consumer group, with only characters that every monitoring tool accepts. */
  public static String groupFor(String reader) {
    return "flink-mysql." + reader.replaceAll("[^\\p{L}\\p{N}._-]+", "-");
  }

  /**
   * Settings from Flink's manual name Kafka's classes in a shaded package, which we do not have.
   */
  public static String unshaded(String setting) {
    return setting.replace("org.apache.flink.kafka.shaded.org.apache.kafka.", "org.apache.kafka.");
  }

  <T> T ask(Function<Brokers, T> question) {
    return Brokers.ask(properties, question);
  }

  /** The offsets that an initializer of the stock connector stands for now. */
  public Map<TopicPartition, Long> offsets(OffsetsInitializer initializer) {
    return ask(brokers -> brokers.resolve(initializer.getPartitionOffsets(partitions, brokers)));
  }

  /** Includes the topics whose settings the account may not see. */
  public List<String> compactedTopics() {
    return ask(
        brokers ->
            ids.keySet().stream().filter(t -> brokers.tombstoneMillis(t).isPresent()).toList());
  }

  /** Whether the user's own consumer group has committed an offset above 0 in these topics. */
  public boolean hasGroupOffsets() {
    return ask(brokers -> brokers.committedOffsets(partitions)).values().stream()
        .anyMatch(offset -> offset > 0);
  }

  /**
   * Describes the topics as they are now. Stops the job if it may not read one, or one has no id.
   */
  Collection<TopicDescription> describe(Brokers brokers) {
    Collection<TopicDescription> found =
        brokers.describeAllowed(
            pattern == null ? topics : brokers.matching(pattern), AclOperation.READ);
    for (TopicDescription topic : found) {
      if (topic.topicId().toString().equals(NO_ID) && !acceptNoId) {
        throw new Fatal(
            """
            Kafka at %s gives the topic '%s' no id, so this job could miss messages if the topic is deleted and created again.
            Use Kafka 2.8 or later or, if the topic is never created again, add --%s."""
                .formatted(address(), topic.name(), KafkaOptions.ACCEPT_NO_TOPIC_ID.key()));
      }
    }
    return found;
  }

  static List<TopicPartition> partitions(TopicDescription topic) {
    return topic.partitions().stream()
        .map(partition -> new TopicPartition(topic.name(), partition.partition()))
        .toList();
  }

  List<TopicPartition> partitions() {
    return partitions;
  }

  String id(String topic) {
    return ids.getOrDefault(topic, NO_ID);
  }

  String group() {
    return group;
  }

  Properties client() {
    Properties copy = new Properties();
    copy.putAll(properties);
    return copy;
  }

  /** Whether the user has said that this topic is a new one. */
  boolean isDeclaredNew(String topic) {
    return newTopicIds.contains(id(topic)) && !id(topic).equals(NO_ID);
  }

  /** Whether the user has said that a new topic has replaced the topic with the stored id. */
  boolean isReplaced(String topic, String storedId) {
    return isDeclaredNew(topic) && !id(topic).equals(storedId);
  }

  /**
   * Checks that a stored offset belongs to a topic that the job reads, and returns that topic's id.
   * An offset that was stored without an id gets the present one.
   */
  String adopt(String topic, String storedId) {
    if (pattern == null ? !topics.contains(topic) : !pattern.matcher(topic).matches()) {
      throw new Fatal(
          """
          The restored state is from the topic '%s', which this job does not read. Nothing was read.
          Name that topic again, or start the job without state (flink run without -s)."""
              .formatted(topic));
    }
    requireSame(topic, storedId, id(topic));
    return storedId.equals(NO_ID) ? id(topic) : storedId;
  }

  void requireSame(String topic, String read, String now) {
    if (!read.equals(now) && !read.equals(NO_ID) && !now.equals(NO_ID)) {
      throw new Fatal(
          """
          '%s' at %s is another topic than the one this job has read: its id is %s, and was %s.
          It was deleted and created again, or these are other brokers. Nothing of it was written.
          %s"""
              .formatted(topic, address(), now, read, startAnew(now)));
    }
  }

  /**
   * Stops the job if a topic was deleted or created again. Returns the deleted topics that the job
   * may go on without.
   */
  Set<String> requireUnchanged(Brokers brokers, Collection<PartitionSplit> splits) {
    Map<String, String> read = new HashMap<>();
    splits.forEach(split -> read.put(split.topic(), split.topicId()));
    Map<String, TopicDescription> now = brokers.describePatiently(read.keySet());
    for (TopicDescription topic : now.values()) {
      requireSame(topic.name(), read.getOrDefault(topic.name(), NO_ID), topic.topicId().toString());
    }
    read.keySet().removeAll(now.keySet());
    for (String topic : read.keySet()) {
      String loss =
          "The topic '%s' was deleted from Kafka at %s, with any messages that were not read yet."
              .formatted(topic, address());
      if (pattern == null) {
        throw new Fatal(
            loss
                + "\nCreate it again and start the job, which then names the option that reads the new one.");
      }
      stopUnlessSkipped(loss, "");
    }
    return read.keySet();
  }

  /**
   * Returns the offset at which to go on in a partition that has these first and last offsets. It
   * is the split's own, unless Kafka has lost messages and the user lets the job skip them.
   */
  long requireHeld(PartitionSplit split, long beginning, long end) {
    long next = split.next();
    if (next < beginning && next < split.end()) {
      long kept = Math.min(beginning, split.end());
      String count = kept - next == 1 ? "1 message" : (kept - next) + " messages";
      stopUnlessSkipped(
          "Kafka removed %s of %s (offsets %s to %s) before this job read them."
              .formatted(count, split.place(), next, kept - 1),
          "Raise the topic's retention.\n");
      return beginning;
    }
    if (next > end) {
      String loss =
          "This job has read %s up to offset %s, but it ends at %s"
              .formatted(split.place(), next, end);
      if (split.topicId().equals(NO_ID)) {
        throw new Fatal(
            "%s: this is another topic than the one it has read.%n%s"
                .formatted(loss, startAnew(id(split.topic()))));
      }
      stopUnlessSkipped(
          loss + ": Kafka has lost messages, and gives their offsets to new ones.", "");
      return end;
    }
    return next;
  }

  /**
   * Stops if compaction may have dropped a tombstone that the split has not read. Kafka keeps each
   * tombstone for at least delete.retention.ms. Returns the split's new {@code behindSince}, which
   * is the present time if no later gap needs this check.
   */
  long requireTombstones(Brokers brokers, PartitionSplit split) {
    long now = System.currentTimeMillis();
    OptionalLong kept = brokers.tombstoneMillis(split.topic());
    if (kept.isEmpty()) {
      return now;
    }
    // Timestamps can also show that the gap is recent. A recent message before it does, and so does
    // one right after it, because Kafka compacts an offset only after it has received the next.
    long keptSince = now - kept.getAsLong();
    if (split.behindSince() >= keptSince
        || brokers.firstOffsetSince(split.partition(), keptSince) <= split.next() + 1) {
      return split.behindSince();
    }
    stopUnlessSkipped(
        "Compaction may have dropped tombstones of %s from offset %s on, because this job has been behind for longer than delete.retention.ms (%s)."
            .formatted(split.place(), split.next(), kept.getAsLong()),
        """
        Rows that they delete would stay. To prevent that, read the topic again into an empty table, without state.
        Without DESCRIBE_CONFIGS on the topic, the job assumes that it is compacted and keeps tombstones for a day. If that is wrong, allow the account this operation.
        """);
    return now;
  }

  /** The rule for every loss of messages. The advice is empty, or ends with a line break. */
  private void stopUnlessSkipped(String loss, String advice) {
    if (!skips(loss)) {
      throw new Fatal(
          "%s%n%sTo go on without what is missing, add --%s."
              .formatted(loss, advice, KafkaOptions.SKIP_MISSING.key()));
    }
  }

  /** Whether the user lets the job go on after a loss of messages. If so, it prints the loss. */
  public boolean skips(String loss) {
    if (skipMissing) {
      Progress.say(loss + " Going on without what is missing.");
    }
    return skipMissing;
  }

  private static String startAnew(String id) {
    if (id.equals(NO_ID)) {
      return "These brokers have no topic ids. To read it, start a job without state, into a new table.";
    }
    return "To read it from its beginning, add --%s %s."
        .formatted(KafkaOptions.NEW_TOPIC.key(), id);
  }

  String address() {
    return properties.getProperty(CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG, "");
  }
}
