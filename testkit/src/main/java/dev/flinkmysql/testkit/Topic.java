package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/**
 * A Kafka topic of one test's own. Sending returns once the broker has the messages. Unless a
 * partition is named, messages go to the partitions in turn, starting with 0.
 */
public final class Topic implements AutoCloseable {
  static final int MAX_MESSAGE_BYTES = 32 << 20;

  private final KafkaServer server = KafkaServer.shared();
  private final String name;
  private int partitions;
  private final AtomicInteger sent = new AtomicInteger();
  private KafkaProducer<byte[], byte[]> producer = producer(Map.of());

  private Topic(String name, int partitions) {
    this.name = name;
    this.partitions = partitions;
    try (Admin admin = server.admin()) {
      createEmpty(admin);
    }
  }

  private void createEmpty(Admin admin) {
    Unchecked.get(admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all());
    awaitLeaders(admin);
  }

  private void awaitLeaders(Admin admin) {
    Map<TopicPartition, OffsetSpec> all = new HashMap<>();
    for (int i = 0; i < partitions; i++) {
      all.put(new TopicPartition(name, i), OffsetSpec.latest());
    }
    Await.regardlessOfJobs(
        "the topic's leaders", () -> !admin.listOffsets(all).all().get().isEmpty());
  }

  /** A new topic on the broker that this JVM's tests share, which starts on first use. */
  public static Topic create(int partitions) {
    return create(Host.randomName("topic-"), partitions);
  }

  /** As {@link #create(int)}, under a chosen name, such as the one in a savepoint. */
  public static Topic create(String name, int partitions) {
    return new Topic(name, partitions);
  }

  public KafkaServer server() {
    return server;
  }

  public String name() {
    return name;
  }

  /** Kafka's id of the topic, which {@link #recreate} changes. */
  public String id() {
    try (Admin admin = server.admin()) {
      var topics = Unchecked.get(admin.describeTopics(List.of(name)).allTopicNames());
      return topics.values().iterator().next().topicId().toString();
    }
  }

  /** Deletes the topic, and creates an empty one of the same name. */
  public void recreate() {
    String old = id();
    close();
    try (Admin admin = server.admin()) {
      createEmpty(admin);
      Await.regardlessOfJobs("the new topic", () -> !id().equals(old));
      awaitLeaders(admin);
    }
    producer = producer(Map.of());
    sent.set(0);
  }

  public void addPartition() {
    partitions++;
    try (Admin admin = server.admin()) {
      Unchecked.get(
          admin.createPartitions(Map.of(name, NewPartitions.increaseTo(partitions))).all());
      awaitLeaders(admin);
    }
  }

  /** Removes the partition's messages before this offset, as retention would. */
  public void removeBefore(int partition, long offset) {
    try (Admin admin = server.admin()) {
      TopicPartition which = new TopicPartition(name, partition);
      Unchecked.get(admin.deleteRecords(Map.of(which, RecordsToDelete.beforeOffset(offset))).all());
    }
  }

  /** Removes every message, as retention would. */
  public void removeAll() {
    for (int i = 0; i < partitions; i++) {
      removeBefore(i, -1); // Kafka's word for the end.
    }
  }

  /** Turns compaction on. The broker then compacts after every few messages, which need keys. */
  public void compact(Duration deleteRetention) {
    List<AlterConfigOp> changes =
        Stream.of(
                new ConfigEntry("cleanup.policy", "compact"),
                new ConfigEntry("delete.retention.ms", Long.toString(deleteRetention.toMillis())),
                new ConfigEntry("min.cleanable.dirty.ratio", "0"),
                new ConfigEntry("segment.ms", "1"))
            .map(entry -> new AlterConfigOp(entry, AlterConfigOp.OpType.SET))
            .toList();
    try (Admin admin = server.admin()) {
      ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
      Unchecked.get(admin.incrementalAlterConfigs(Map.of(topic, changes)).all());
    }
  }

  /**
   * Waits until compaction has removed this offset of partition 0. Kafka compacts only a topic that
   * grows, so this sends tombstones for the given key meanwhile.
   */
  public void awaitCompacted(long offset, String unusedKey) {
    Await.until(
        "compaction",
        () -> {
          sendKeyed(unusedKey, null);
          return read().stream().noneMatch(record -> record.offset() == offset);
        });
  }

  /** The committed messages of partition 0. */
  public List<ConsumerRecord<byte[], byte[]>> read() {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            server.bootstrapServers(),
            "isolation.level",
            "read_committed",
            "fetch.max.wait.ms",
            10);
    List<TopicPartition> first = List.of(new TopicPartition(name, 0));
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    try (var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(first);
      consumer.seekToBeginning(first);
      long end = consumer.endOffsets(first).getOrDefault(first.get(0), 0L);
      while (consumer.position(first.get(0)) < end) {
        consumer.poll(Duration.ofSeconds(1)).forEach(records::add);
      }
    }
    return records;
  }

  /** Replaces what the account of {@link KafkaServer#guestProperties} may do with this topic. */
  public void allowGuest(AclOperation... operations) {
    ResourcePattern topic = new ResourcePattern(ResourceType.TOPIC, name, PatternType.LITERAL);
    AclBindingFilter all = new AclBindingFilter(topic.toFilter(), AccessControlEntryFilter.ANY);
    Set<AclBinding> wanted = new HashSet<>();
    for (AclOperation operation : operations) {
      wanted.add(
          new AclBinding(
              topic,
              new AccessControlEntry("User:guest", "*", operation, AclPermissionType.ALLOW)));
    }
    try (Admin admin = server.admin()) {
      Unchecked.get(admin.createAcls(wanted).all());
      Await.regardlessOfJobs(
          "the permissions",
          () -> {
            Set<AclBinding> now = new HashSet<>(admin.describeAcls(all).values().get());
            List<AclBindingFilter> others =
                now.stream()
                    .filter(acl -> !wanted.contains(acl))
                    .map(AclBinding::toFilter)
                    .toList();
            admin.deleteAcls(others).all().get();
            return now.equals(wanted);
          });
    }
  }

  /** The sum of the offsets that a consumer group has committed for this topic. */
  public long committed(String group) {
    try (Admin admin = server.admin()) {
      return Unchecked.get(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
          .entrySet()
          .stream()
          .filter(entry -> entry.getKey().topic().equals(name))
          .mapToLong(entry -> entry.getValue().offset())
          .sum();
    }
  }

  /** The job's arguments for this topic, followed by {@code more}. */
  public String[] args(String... more) {
    return Stream.concat(
            Stream.of(
                "--kafka.bootstrap-servers", server.bootstrapServers(), "--kafka.topic", name),
            Stream.of(more))
        .toArray(String[]::new);
  }

  public void send(String... messages) {
    send(List.of(messages));
  }

  public void send(List<String> messages) {
    send(messages.size(), messages::get);
  }

  /** Sends the messages made from the numbers 0 to {@code count - 1}. */
  public void send(int count, IntFunction<String> message) {
    write(
        producer, IntStream.range(0, count).mapToObj(i -> next(message.apply(i).getBytes(UTF_8))));
  }

  /** As {@link #send(int, IntFunction)}, but compressed with gzip. */
  public void sendCompressed(int count, IntFunction<String> message) {
    try (KafkaProducer<byte[], byte[]> gzip = producer(Map.of("compression.type", "gzip"))) {
      write(gzip, IntStream.range(0, count).mapToObj(i -> next(message.apply(i).getBytes(UTF_8))));
    }
  }

  public void sendBytes(byte[] message) {
    write(producer, Stream.of(next(message)));
  }

  /** Sends a message with no value. */
  public void sendTombstone() {
    write(producer, Stream.of(next(null)));
  }

  /** Sends a message to the partition of its key. Without a value it is a tombstone. */
  public void sendKeyed(String key, @Nullable String value) {
    byte[] bytes = value == null ? null : value.getBytes(UTF_8);
    write(producer, Stream.of(new ProducerRecord<>(name, key.getBytes(UTF_8), bytes)));
  }

  public void sendTo(int partition, String... messages) {
    write(
        producer,
        Stream.of(messages)
            .map(text -> new ProducerRecord<>(name, partition, null, text.getBytes(UTF_8))));
  }

  /** Sends the messages in a transaction, and commits it. */
  public void sendCommitted(String... messages) {
    transact(messages, KafkaProducer::commitTransaction);
  }

  /** Sends the messages in a transaction, and aborts it once they are in the log. */
  public void sendAborted(String... messages) {
    transact(messages, KafkaProducer::abortTransaction);
  }

  /** Sends the messages in a transaction, which stays open while the action runs, and commits. */
  public void sendCommittedAfter(Runnable action, String... messages) {
    transact(
        messages,
        transactional -> {
          action.run();
          transactional.commitTransaction();
        });
  }

  /** Sends three aborted messages and a committed one to partition 0, all with an old timestamp. */
  public void sendOldAfterAbort(Duration age, String message) {
    long time = System.currentTimeMillis() - age.toMillis();
    var old = new ProducerRecord<byte[], byte[]>(name, 0, time, null, message.getBytes(UTF_8));
    transact(Stream.of(old, old, old), KafkaProducer::abortTransaction);
    transact(Stream.of(old), KafkaProducer::commitTransaction);
  }

  private void transact(String[] messages, Consumer<KafkaProducer<byte[], byte[]>> end) {
    transact(Stream.of(messages).map(text -> next(text.getBytes(UTF_8))), end);
  }

  private void transact(
      Stream<ProducerRecord<byte[], byte[]>> records, Consumer<KafkaProducer<byte[], byte[]>> end) {
    try (KafkaProducer<byte[], byte[]> transactional = producer(Map.of("transactional.id", name))) {
      transactional.initTransactions();
      transactional.beginTransaction();
      write(transactional, records);
      end.accept(transactional);
      // The broker writes the transaction's markers later. It finishes that before it lets the
      // id start again, and only then can a reader get past these messages.
      try (KafkaProducer<byte[], byte[]> successor = producer(Map.of("transactional.id", name))) {
        successor.initTransactions();
      }
    }
  }

  private ProducerRecord<byte[], byte[]> next(byte @Nullable [] value) {
    return new ProducerRecord<>(name, sent.getAndIncrement() % partitions, null, value);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The callback keeps any failure.
  private static void write(
      KafkaProducer<byte[], byte[]> producer, Stream<ProducerRecord<byte[], byte[]>> records) {
    List<Exception> failures = new CopyOnWriteArrayList<>();
    records.forEach(
        record ->
            producer.send(
                record,
                (metadata, failure) -> {
                  if (failure != null && failures.isEmpty()) {
                    failures.add(failure);
                  }
                }));
    producer.flush();
    if (!failures.isEmpty()) {
      throw new IllegalStateException("Kafka did not take a message", failures.get(0));
    }
  }

  private KafkaProducer<byte[], byte[]> producer(Map<String, Object> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.put("bootstrap.servers", server.bootstrapServers());
    settings.put("batch.size", 256 << 10);
    settings.put("max.request.size", MAX_MESSAGE_BYTES);
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
    try (Admin admin = server.admin()) {
      Unchecked.get(admin.deleteTopics(List.of(name)).all());
    }
  }
}
