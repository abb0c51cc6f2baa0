package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.state.CatchUp;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;

/** Gives each partition to one reader, and looks for new partitions. */
final class PartitionAssigner implements SplitEnumerator<PartitionSplit, Assignments> {
  private static final long DISCOVERY_MILLIS = 10_000;

  /** Tells the reader of an unbounded source that it has its whole share of the partitions. */
  record AllAssigned() implements SourceEvent {}

  /** A reader's {@link RecordDecoder#memory}, on its way to the other readers. */
  record SharedMemory(String memory) implements SourceEvent {}

  private final Subscription subscription;
  private final List<PartitionSplit> first;
  private final boolean bounded;
  private final SplitEnumeratorContext<PartitionSplit> context;
  private final Map<TopicPartition, PartitionSplit> given = new HashMap<>();
  private final Map<TopicPartition, PartitionSplit> waiting = new HashMap<>();
  private @Nullable Brokers brokers;
  private final long interval;
  private final Set<TopicPartition> ignoredPartitions = new HashSet<>();
  private final Set<Integer> notifiedReaders = new HashSet<>();
  private final Set<SharedMemory> memories = new HashSet<>();
  private final TopicWatermark watermark;
  private final CatchUp catchUp;
  private boolean unreachable;
  private boolean hasDiscovered;

  PartitionAssigner(
      Subscription subscription,
      List<PartitionSplit> first,
      boolean bounded,
      Assignments state,
      CatchUp catchUp,
      SplitEnumeratorContext<PartitionSplit> context) {
    this.subscription = subscription;
    this.first = first;
    this.bounded = bounded;
    this.context = context;
    this.catchUp = catchUp;
    watermark = new TopicWatermark(context.currentParallelism());
    interval =
        Long.parseLong(
            subscription.client().getProperty(Subscription.DISCOVERY, "" + DISCOVERY_MILLIS));
    state.given().forEach(split -> given.put(split.partition(), split));
    state.waiting().forEach(split -> waiting.put(split.partition(), split));
  }

  @Override
  public void start() {
    // The readers drop their splits of a replaced topic by the same rule, before any checkpoint.
    Set<String> replaced = new HashSet<>();
    known()
        .filter(split -> subscription.isReplaced(split.topic(), split.topicId()))
        .forEach(split -> replaced.add(split.topic()));
    for (Map<TopicPartition, PartitionSplit> splits : List.of(given, waiting)) {
      splits.keySet().removeIf(partition -> replaced.contains(partition.topic()));
      splits.replaceAll(
          (partition, split) ->
              split.at(subscription.adopt(split.topic(), split.topicId()), split.next()));
    }
    for (PartitionSplit split : first) {
      if (replaced.contains(split.topic())) {
        waiting.put(
            split.partition(),
            new PartitionSplit(
                split.partition(), subscription.id(split.topic()), Brokers.BEGINNING, split.end()));
      }
    }
    replaced.forEach(
        topic -> Progress.say("Reading the new topic '%s' from its beginning.".formatted(topic)));

    if (!bounded) {
      Brokers kafka = new Brokers(subscription.client());
      brokers = kafka;
      context.callAsync(
          () -> subscription.describe(kafka),
          this::discovered,
          0,
          interval > 0 ? interval : DISCOVERY_MILLIS);
    }
  }

  /** Assigns new partitions. It waits out an outage, and leaves a deleted topic to the readers. */
  private void discovered(Collection<TopicDescription> topics, @Nullable Throwable failure) {
    if (failure instanceof RetriableException) {
      if (!unreachable) {
        Progress.say("Kafka at %s does not answer. Waiting.".formatted(subscription.address()));
      }
      unreachable = true;
      context.registeredReaders().keySet().forEach(this::assignTo);
      return;
    }
    if (failure != null) {
      ExceptionUtils.rethrow(failure);
    }
    unreachable = false;
    Map<String, String> ids = new HashMap<>();
    known().forEach(split -> ids.put(split.topic(), split.topicId()));
    for (TopicDescription topic : topics) {
      String id = topic.topicId().toString();
      subscription.requireSame(topic.name(), ids.getOrDefault(topic.name(), id), id);
      // A new partition of a known topic is read from 0, so that the reader notices removed
      // messages.
      long offset = ids.containsKey(topic.name()) ? 0 : Brokers.BEGINNING;
      for (TopicPartition partition : Subscription.partitions(topic)) {
        if (given.containsKey(partition) || waiting.containsKey(partition)) {
          continue;
        }
        // With discovery off, a start still takes up the partitions that were added before it.
        if (interval > 0 || !hasDiscovered) {
          waiting.put(partition, new PartitionSplit(partition, id, offset, PartitionSplit.ENDLESS));
        } else if (ignoredPartitions.add(partition)) {
          Progress.say(
              "Partition discovery is off, so the new partition %s is read only once the job is started again."
                  .formatted(partition));
        }
      }
    }
    hasDiscovered = true;
    context.registeredReaders().keySet().forEach(this::assignTo);
  }

  private Stream<PartitionSplit> known() {
    return Stream.concat(given.values().stream(), waiting.values().stream());
  }

  private void assignTo(int reader) {
    List<PartitionSplit> splits =
        waiting.values().stream().filter(split -> owner(split) == reader).toList();
    for (PartitionSplit split : splits) {
      waiting.remove(split.partition());
      given.put(split.partition(), split);
    }
    if (!splits.isEmpty()) {
      context.assignSplits(new SplitsAssignment<>(Map.of(reader, splits)));
    }
    if ((hasDiscovered || unreachable) && notifiedReaders.add(reader)) {
      context.sendEventToSourceReader(reader, new AllAssigned());
    }
  }

  private int owner(PartitionSplit split) {
    long turn = (long) split.topic().hashCode() + split.partition().partition();
    return Math.floorMod(turn, context.currentParallelism());
  }

  @Override
  public void addReader(int reader) {
    notifiedReaders.remove(reader);
    watermark.restart(reader);
    memories.forEach(memory -> context.sendEventToSourceReader(reader, memory));
    assignTo(reader);
    if (bounded) {
      context.signalNoMoreSplits(reader);
    }
  }

  /**
   * Flink restarts the job if an event goes to a reader that has ended. So a bounded source shares
   * nothing, and no memory goes back to its sender, whose next message may have stopped the job.
   */
  @Override
  public void handleSourceEvent(int sender, SourceEvent event) {
    catchUp.hear(sender, event);
    if (bounded) {
      return;
    }
    if (event instanceof TopicWatermark.Report report
        && context.registeredReaders().containsKey(sender)) {
      watermark
          .answer(sender, report)
          .ifPresent(status -> context.sendEventToSourceReader(sender, status));
    } else if (event instanceof SharedMemory memory && memories.add(memory)) {
      context.registeredReaders().keySet().stream()
          .filter(reader -> reader != sender)
          .forEach(reader -> context.sendEventToSourceReader(reader, memory));
    }
  }

  @Override
  public void addSplitsBack(List<PartitionSplit> splits, int reader) {
    catchUp.restart(reader);
    for (PartitionSplit split : splits) {
      given.remove(split.partition());
      waiting.put(split.partition(), split);
    }
    if (context.registeredReaders().containsKey(reader)) {
      assignTo(reader);
    }
  }

  @Override
  public void handleSplitRequest(int reader, @Nullable String host) {}

  @Override
  public Assignments snapshotState(long checkpointId) {
    catchUp.require();
    return new Assignments(List.copyOf(given.values()), List.copyOf(waiting.values()));
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    catchUp.release();
  }

  @Override
  public void close() {
    if (brokers != null) {
      brokers.close();
    }
  }
}
