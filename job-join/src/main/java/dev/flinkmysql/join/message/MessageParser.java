package dev.flinkmysql.join.message;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.kafka.JsonFields.Mapper;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.write.DeadLetter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/** Makes a record of each message, or a dead letter if a field is missing or of the wrong kind. */
@Internal
public final class MessageParser<T> extends ProcessFunction<Message, T> {
  public static final OutputTag<DeadLetter> BAD =
      new OutputTag<>("bad", Types.POJO(DeadLetter.class));

  /** Flink limits the records in a lookup by number only, so each must be small. */
  public static final int MAX_CARRIED_BYTES = 16 << 10;

  private static final long serialVersionUID = 1L;

  private final String metric;
  private final Mapper<T> mapper;
  private final @Nullable EpochUnit epochUnit;
  private final long longestText;
  private final String topicLabel;
  private transient Counter records;
  private transient Counter tombstones;

  /**
   * @param metric the name of the counter of records
   * @param longestText the characters that the target's widest column holds
   * @param topicLabel what stands for the topic in the keys of rows and dead letters
   */
  public MessageParser(
      String metric,
      Mapper<T> mapper,
      @Nullable EpochUnit epochUnit,
      long longestText,
      String topicLabel) {
    this.topicLabel = topicLabel;
    this.metric = metric;
    this.mapper = mapper;
    this.epochUnit = epochUnit;
    this.longestText = Math.max(longestText, MAX_CARRIED_BYTES);
  }

  @Override
  public void open(OpenContext context) {
    records = getRuntimeContext().getMetricGroup().counter(metric);
    tombstones = getRuntimeContext().getMetricGroup().counter("tombstones");
  }

  @Override
  public void processElement(Message sent, Context context, Collector<T> out) {
    Message message =
        new Message(topicLabel, sent.partition(), sent.offset(), sent.key(), sent.value());
    try {
      JsonObject json = JsonObject.parse(message.value()).orElse(null);
      if (json == null) {
        tombstones.inc();
        return;
      }
      T record = make(message, json);
      if (record != null) {
        out.collect(record);
        records.inc();
      }
    } catch (BadRecord bad) {
      context.output(BAD, new DeadLetter(message, bad.reason()));
    }
  }

  /**
   * A record carries its message, in case it becomes a dead letter. For a large message, it carries
   * a copy that has only the fields that were read.
   */
  private @Nullable T make(Message message, JsonObject json) throws BadRecord {
    MessageFields fields = new MessageFields(message, json, epochUnit, longestText);
    T record = mapper.map(fields);
    byte[] key = isLarge(message.key()) ? null : message.key();
    if (!isLarge(message.key()) && !isLarge(message.value())) {
      return record;
    }
    Message small =
        new Message(
            message.topic(), message.partition(), message.offset(), key, fields.fieldsReadAsJson());
    return mapper.map(new MessageFields(small, json, epochUnit, longestText));
  }

  private static boolean isLarge(byte @Nullable [] bytes) {
    return bytes != null && bytes.length > MAX_CARRIED_BYTES;
  }
}
