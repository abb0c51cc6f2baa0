package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.RowBuffer;
import dev.flinkmysql.common.write.RowLetters;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/** Maps a writer's records to unconverted rows, and gathers them in batches. */
final class BatchBuilder<T> {
  /** A row of this size fits the smallest packet that the checks accept. */
  private static final long MAX_ROW_BYTES = 10 << 20;

  private final SinkPlan plan;
  private final RecordFormat<T> format;
  private final RowBuffer buffer;
  private final ThrowingConsumer<SinkBatch, SQLException> next;
  private final Counter sent;
  private final Counter skipped;
  private final Map<Integer, Long> reached = new HashMap<>();
  private final Map<Integer, Long> firstOffsets = new HashMap<>();

  BatchBuilder(
      SinkPlan plan,
      RecordFormat<T> format,
      SinkWriterMetricGroup metrics,
      int size,
      long packet,
      ThrowingConsumer<SinkBatch, SQLException> next) {
    this.plan = plan;
    this.format = format;
    this.next = next;
    // A batch travels in one packet, and a character that counts as one byte can take three.
    long maxBytes = Math.min(RowBuffer.BATCH_BYTES, packet / 4);
    buffer = new RowBuffer(Column.names(format.columns()), format.mergeKey(), size, maxBytes);
    sent = metrics.getNumRecordsSendCounter();
    skipped = metrics.counter("skippedRecords");
    format.mapping().open(metrics);
  }

  void add(T record) throws SQLException {
    Message origin = format.origin() == null ? null : format.origin().apply(record);
    try {
      @Nullable Object[] values = format.mapping().map(record);
      if (values == null) {
        skipped.inc();
      } else {
        InputRow row = row(record, values, origin);
        flushUnlessFits(row.bytes());
        buffer.add(row);
        sent.inc();
      }
    } catch (BadRecord bad) {
      DeadLetter letter = letter(record, origin, bad);
      flushUnlessFits(letter.bytes());
      buffer.add(letter);
      sent.inc();
    }
    if (plan.bookmark() != null && origin != null) {
      firstOffsets.putIfAbsent(origin.partition(), origin.offset());
      reached.put(origin.partition(), origin.offset() + 1);
    }
  }

  /**
   * Hands the records on, or only the positions after skipped messages. A sink with positions
   * merges no changes, so its buffer holds one batch at most, and the positions are that batch's.
   */
  void flush() throws SQLException {
    List<Batch> batches = buffer.drain();
    if (batches.isEmpty() && !reached.isEmpty()) {
      batches = List.of(new Batch(Column.names(format.columns()), List.of()));
    }
    for (Batch batch : batches) {
      next.accept(new SinkBatch(batch, take(reached)));
    }
  }

  /** The offset of each partition's first message since the last call. */
  @Nullable TopicPositions takeFirstOffsets() {
    return take(firstOffsets);
  }

  private void flushUnlessFits(long bytes) throws SQLException {
    if (!buffer.hasRoomFor(bytes)) {
      flush();
    }
  }

  private InputRow row(T record, @Nullable Object[] mapped, @Nullable Message origin)
      throws BadRecord {
    List<Column> columns = format.columns();
    if (mapped.length != columns.size()) {
      throw new Fatal(
          "The row mapping gave %s values for %s columns. The row was not written."
              .formatted(mapped.length, columns.size()));
    }
    TableWriter writer = plan.destination().writer();
    boolean delete = format.isDelete() != null && format.isDelete().apply(record);
    @Nullable Object[] values = mapped;
    if (writer.rule() == ValueRule.JAVA) {
      values = new Object[mapped.length];
      for (int i = 0; i < values.length; i++) {
        if (!delete || writer.key().contains(columns.get(i).name())) {
          values[i] = ColumnValues.snapshot(columns.get(i), mapped[i]);
        }
      }
    }
    // A change never becomes a dead letter, so it needs no message.
    InputRow row = new InputRow(delete, values, plan.destination().takesChanges() ? null : origin);
    if (row.bytes() > MAX_ROW_BYTES) {
      throw new BadRecord("the row is larger than " + MAX_ROW_BYTES + " bytes");
    }
    return row;
  }

  private DeadLetter letter(T record, @Nullable Message origin, BadRecord bad) {
    if (plan.destination().takesChanges()) {
      throw plan.destination().rejected(bad.reason());
    }
    return origin != null && origin.value() != null
        ? new DeadLetter(origin, bad.reason())
        : RowLetters.of(
            plan.target().table().name(),
            plan.destination().writer().rule(),
            origin,
            format.mapping().describe(record),
            bad.reason());
  }

  private @Nullable TopicPositions take(Map<Integer, Long> offsets) {
    if (plan.bookmark() == null || offsets.isEmpty()) {
      return null;
    }
    TopicPositions taken =
        new TopicPositions(plan.bookmark().start().topicId(), Map.copyOf(offsets));
    offsets.clear();
    return taken;
  }
}
