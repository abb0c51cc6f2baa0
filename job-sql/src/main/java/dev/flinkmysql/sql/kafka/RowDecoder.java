package dev.flinkmysql.sql.kafka;

import static dev.flinkmysql.common.launch.FailureText.root;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.RecordDecoder;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.sql.formats.Format;
import dev.flinkmysql.sql.operators.Failures;
import dev.flinkmysql.sql.operators.RowOrigin;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.UserCodeClassLoader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Emits all the rows of a message, or emits none and rejects the message. */
final class RowDecoder implements RecordDecoder<RowData> {
  private static final long serialVersionUID = 1L;

  private static final Logger LOG = LoggerFactory.getLogger(RowDecoder.class);

  private final String table;
  private final KafkaRecordDeserializationSchema<RowData> connector;
  private final @Nullable MessagePart key;
  private final MessagePart value;
  private final boolean skipsBadKeys;
  private final boolean skipsBadMessages;
  private final RowCheck rowCheck;
  private final int[] primaryKey;
  private final List<RowData> rows = new ArrayList<>();

  @SuppressWarnings("NullAway.Init")
  private transient Counter skipped;

  /**
   * @param connector the stock connector's deserializer, whose formats this replaces
   */
  RowDecoder(
      String table,
      KafkaRecordDeserializationSchema<RowData> connector,
      Subscription subscription,
      @Nullable Format keyFormat,
      Format valueFormat,
      RowCheck rowCheck,
      int[] primaryKey) {
    this.table = table;
    this.connector = connector;
    key =
        keyFormat == null
            ? null
            : new MessagePart(keyFormat, subscription, connector, "keyDeserialization");
    value = new MessagePart(valueFormat, subscription, connector, "valueDeserialization");
    skipsBadKeys = keyFormat != null && keyFormat.skips();
    skipsBadMessages = valueFormat.skips();
    this.rowCheck = rowCheck;
    this.primaryKey = primaryKey;
  }

  @Override
  public void open(SourceReaderContext context) throws Exception {
    skipped = context.metricGroup().counter("skippedMessages");
    rowCheck.open(context.metricGroup());
    connector.open(
        new DeserializationSchema.InitializationContext() {
          @Override
          public MetricGroup getMetricGroup() {
            return context.metricGroup().addGroup("deserializer");
          }

          @Override
          public UserCodeClassLoader getUserCodeClassLoader() {
            return context.getUserCodeClassLoader();
          }
        });
  }

  @Override
  public void decode(ConsumerRecord<byte[], byte[]> record, Consumer<RowData> out)
      throws Exception {
    rows.clear();
    try {
      read(record);
    } catch (BadRecord bad) {
      skipOrReject(skipsBadMessages, record, bad);
      return;
    } catch (Fatal stop) {
      throw new Fatal(
          "The table %s stops at the message at %s.%n%s"
              .formatted(table, RecordDecoder.message(record).place(), stop.getMessage()));
    }
    splitKeyChanges();
    RowOrigin origin = RowOrigin.ofThisThread();
    origin.message = record;
    try {
      rows.forEach(out);
    } catch (RuntimeException e) {
      // In streaming mode, the operator that failed has already made this a stop.
      throw Failures.isFaultOfValue(e) && !Failures.isStop(e) ? failedExpression(record, e) : e;
    } finally {
      origin.message = null;
    }
  }

  @Override
  public String memory() {
    return value.reader().sourceTable();
  }

  @Override
  public void restore(String memory) {
    try {
      value.reader().requireSourceTable(memory);
    } catch (Fatal stop) {
      throw new Fatal("The table %s stops.%n%s".formatted(table, stop.getMessage()));
    }
  }

  private void read(ConsumerRecord<byte[], byte[]> record) throws BadRecord, IOException {
    boolean hasValue = value.read(record.value());
    // A tombstone has no value, but in an upsert table it deletes the row of its key.
    if (!hasValue && record.value() != null) {
      return;
    }
    boolean hasKey;
    try {
      hasKey = key == null || key.read(record.key());
    } catch (BadRecord bad) {
      skipOrReject(skipsBadKeys, record, new BadRecord("in its key: " + bad.reason()));
      return;
    }
    if (hasValue && !hasKey) {
      skipOrReject(
          skipsBadKeys, record, new BadRecord("the message has no key, which 'key.format' needs"));
    }
    connector.deserialize(record, new ListCollector<>(rows));
    for (RowData row : rows) {
      rowCheck.check(row);
    }
  }

  private void skipOrReject(boolean skips, ConsumerRecord<byte[], byte[]> record, BadRecord bad)
      throws BadRecord {
    if (!skips) {
      throw bad;
    }
    skipped.inc();
    // The 1st, 2nd, 4th, 8th and so on, so that a topic of bad messages cannot fill the log.
    if (Long.bitCount(skipped.getCount()) == 1) {
      DeadLetter letter = new DeadLetter(RecordDecoder.message(record), bad.reason());
      LOG.warn("The table {} skips the message at {}", table, letter.describe());
    }
  }

  /** The planner drops UPDATE_BEFORE for a sink with a key, which would leave the old key's row. */
  private void splitKeyChanges() {
    for (int i = 1; i < rows.size(); i++) {
      if (rows.get(i - 1) instanceof GenericRowData before
          && rows.get(i) instanceof GenericRowData after
          && before.getRowKind() == RowKind.UPDATE_BEFORE
          && after.getRowKind() == RowKind.UPDATE_AFTER
          && Arrays.stream(primaryKey)
              .anyMatch(k -> !Objects.deepEquals(before.getField(k), after.getField(k)))) {
        before.setRowKind(RowKind.DELETE);
        after.setRowKind(RowKind.INSERT);
      }
    }
  }

  private static Fatal failedExpression(ConsumerRecord<byte[], byte[]> record, Exception failure) {
    return new Fatal(
        "The statement fails at the message at %s: %s%nGuard the expression, for example with TRY_CAST."
            .formatted(
                RecordDecoder.message(record).place(), Progress.oneLine(root(failure).toString())),
        failure);
  }
}
