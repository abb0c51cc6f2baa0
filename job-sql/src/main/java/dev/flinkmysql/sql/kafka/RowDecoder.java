package dev.flinkmysql.sql.kafka;

import static dev.flinkmysql.common.launch.FailureText.root;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.RecordDecoder;
import dev.flinkmysql.common.launch.Outage;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.api.TableRuntimeException;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.InstantiationUtil;
import org.apache.flink.util.UserCodeClassLoader;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Emits all the rows of a message, or emits none and rejects the message. */
final class RowDecoder implements RecordDecoder<RowData> {
  private static final long serialVersionUID = 1L;

  private final KafkaRecordDeserializationSchema<RowData> unopened;
  private final @Nullable MessageFormat key;
  private final MessageFormat value;
  private final RowCheck rowCheck;
  private final int[] primaryKey;
  private final boolean changelog;
  private final List<RowData> rows = new ArrayList<>();

  @SuppressWarnings("NullAway.Init")
  private transient SourceReaderContext context;

  @SuppressWarnings("NullAway.Init")
  private transient KafkaRecordDeserializationSchema<RowData> formats;

  RowDecoder(
      KafkaRecordDeserializationSchema<RowData> formats,
      @Nullable MessageFormat key,
      MessageFormat value,
      RowCheck rowCheck,
      int[] primaryKey,
      boolean changelog) {
    this.unopened = formats;
    this.key = key;
    this.value = value;
    this.rowCheck = rowCheck;
    this.primaryKey = primaryKey;
    this.changelog = changelog;
  }

  @Override
  public void open(SourceReaderContext readerContext) throws Exception {
    context = readerContext;
    rowCheck.open(context.metricGroup());
    openFormats();
  }

  private void openFormats() throws Exception {
    formats = InstantiationUtil.clone(unopened, context.getUserCodeClassLoader().asClassLoader());
    formats.open(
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
    read(record);
    splitKeyChanges();
    try {
      rows.forEach(out);
    } catch (RuntimeException e) {
      throw isFaultOfValue(e) ? failedExpression(record, e) : e;
    }
  }

  private void read(ConsumerRecord<byte[], byte[]> record) throws Exception {
    // A change format may filter by table, so only it knows which messages are ours to check.
    boolean checkFirst = !changelog;
    if (checkFirst && !passesJsonCheck(record)) {
      return;
    }
    try {
      formats.deserialize(record, new ListCollector<>(rows));
    } catch (IOException | RuntimeException e) {
      // Neither a schema registry that is down nor a fault of the JVM says that the message is bad.
      if (Outage.caused(e)
          || root(e) instanceof OutOfMemoryError
          || root(e) instanceof LinkageError) {
        throw e;
      }
      // After a failure the stock decoder would join this key to the next message as well.
      if (key != null) {
        openFormats();
      }
      if (!passesJsonCheck(record)) {
        return;
      }
      Throwable root = root(e);
      throw new BadRecord(root.getMessage() == null ? root.toString() : root.getMessage());
    }
    if (rows.isEmpty()) {
      if (key != null && !key.skips() && isEmpty(record.key()) && !isEmpty(record.value())) {
        throw new BadRecord("the message has no key, which 'key.format' needs");
      }
    } else if (!checkFirst && !passesJsonCheck(record)) {
      rows.clear();
    }
    for (RowData row : rows) {
      rowCheck.check(row);
    }
  }

  private boolean passesJsonCheck(ConsumerRecord<byte[], byte[]> record)
      throws BadRecord, IOException {
    if (value.json() != null && record.value() != null && !value.json().check(record.value())) {
      return false;
    }
    try {
      // A key that fails here fails in its format too, or is skipped there.
      if (key != null && key.json() != null && record.key() != null) {
        key.json().check(record.key());
      }
      return true;
    } catch (BadRecord bad) {
      throw new BadRecord("in its key: " + bad.reason());
    }
  }

  private static boolean isEmpty(byte @Nullable [] bytes) {
    return bytes == null || bytes.length == 0;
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

  /** From an expression in a chained operator, such as a CAST, which a restart would meet again. */
  private static boolean isFaultOfValue(RuntimeException failure) {
    Throwable root = root(failure);
    return ExceptionUtils.findThrowable(failure, Fatal.class).isEmpty()
        && (root instanceof NumberFormatException
            || root instanceof DateTimeException
            || root instanceof ArithmeticException
            || root instanceof TableRuntimeException);
  }

  private static Fatal failedExpression(ConsumerRecord<byte[], byte[]> record, Exception failure) {
    return new Fatal(
        "The statement fails at the message at %s: %s%nGuard the expression, for example with TRY_CAST."
            .formatted(
                RecordDecoder.message(record).place(), Progress.oneLine(root(failure).toString())),
        failure);
  }
}
