package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.letters.DeadLetter;
import dev.flinkmysql.common.letters.MessageBatch;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/** Maps a writer's records to rows, changes and dead letters, and gathers them in batches. */
final class BatchBuilder<T> {
  private final SinkPlan plan;
  private final RecordFormat<T> format;
  private final RecordConverter converter;
  private final WriterSession session;
  private final int size;
  private final long maxBytes;
  private final ThrowingConsumer<SinkBatch, SQLException> next;
  private final Counter sent;
  private final Counter skipped;
  private final String epochAsTopic;

  private MessageBatch records;
  private BitSet deletes = new BitSet();

  /**
   * The mapping's values of each row, for a column that is altered before the batch is handed on.
   */
  private final List<@Nullable Object[]> mapped = new ArrayList<>();

  private final Map<Integer, Long> reached = new HashMap<>();
  private final Map<Integer, Long> firstOffsets = new HashMap<>();
  private long bytes;
  private long count;

  BatchBuilder(
      SinkPlan plan,
      RecordFormat<T> format,
      WriterSession session,
      SinkWriterMetricGroup metrics,
      int size,
      long packet,
      ThrowingConsumer<SinkBatch, SQLException> next) {
    this.plan = plan;
    this.format = format;
    this.session = session;
    this.size = size;
    // A batch travels in one packet, and a character that counts as one byte can take three.
    maxBytes = packet / 4;
    this.next = next;
    converter = new RecordConverter(plan, format);
    records = new MessageBatch(size);
    sent = metrics.getNumRecordsSendCounter();
    skipped = metrics.counter("skippedRecords");
    epochAsTopic = "(epoch " + session.upcoming().epoch() + ")";
    format.mapping().open(metrics);
  }

  void add(T record) throws SQLException {
    Message origin =
        format.origin() == null
            ? new Message(epochAsTopic, session.upcoming().subtask(), count++, null)
            : format.origin().apply(record);
    try {
      @Nullable Object[] values = format.mapping().map(record);
      if (values == null) {
        skipped.inc();
      } else {
        boolean delete = format.isDelete() != null && format.isDelete().apply(record);
        MessageRow row = convert(values, delete, origin);
        if (makeRoom(row.bytes())) {
          // The flush may have found an altered column.
          row = convert(values, delete, origin);
        }
        deletes.set(records.rows().size(), delete);
        records.add(row);
        if (!format.converted()) {
          mapped.add(values.clone());
        }
        sent.inc();
      }
    } catch (BadRecord bad) {
      requireSkippable(bad);
      Object[] described = {origin.value() == null ? format.mapping().describe(record) : ""};
      DeadLetter letter = new MessageRow(described, origin).rejected(bad.reason());
      makeRoom(letter.bytes());
      records.add(letter);
      sent.inc();
    }
    if (plan.bookmark() != null) {
      firstOffsets.putIfAbsent(origin.partition(), origin.offset());
      reached.put(origin.partition(), origin.offset() + 1);
    }
    if (records.isFull()) {
      flush();
    }
  }

  /** Hands the batch on, also if it holds only the positions after skipped messages. */
  void flush() throws SQLException {
    if (!records.isEmpty() || !reached.isEmpty()) {
      if (!format.converted() && !records.isEmpty()) {
        followAlteredColumns(mapped, records.messages());
      }
      next.accept(new SinkBatch(converter.columns(), fields(), records, deletes, take(reached)));
      records = new MessageBatch(size);
      deletes = new BitSet();
      mapped.clear();
      bytes = 0;
    }
  }

  /** The offset of each partition's first message since the last call. */
  @Nullable TopicPositions takeFirstOffsets() {
    return take(firstOffsets);
  }

  private BitSet fields() {
    BitSet fields = new BitSet();
    for (@Nullable Object[] values : mapped) {
      for (int i = 0; i < values.length; i++) {
        if (values[i] instanceof JsonValue) {
          fields.set(i);
        }
      }
    }
    return fields;
  }

  /** True if it had to flush. */
  private boolean makeRoom(long more) throws SQLException {
    boolean full = bytes + more > maxBytes;
    if (full) {
      flush();
    }
    bytes += more;
    return full;
  }

  private MessageRow convert(@Nullable Object[] values, boolean delete, Message origin)
      throws BadRecord, SQLException {
    try {
      return converter.convert(values, delete, origin);
    } catch (BadRecord bad) {
      List<@Nullable Object[]> unwritten = new ArrayList<>(mapped);
      unwritten.add(values);
      if (!followAlteredColumns(unwritten, List.of(origin))) {
        throw bad;
      }
      return converter.convert(values, delete, origin);
    }
  }

  /**
   * Converts the waiting rows anew if a column has changed. Converting their converted values would
   * not do: "007" has become 7 for an INT, and an instant has lost its offset for a DATETIME.
   */
  private boolean followAlteredColumns(List<@Nullable Object[]> unwritten, List<Message> leaving)
      throws SQLException {
    List<Column> now =
        session.call(connection -> converter.currentColumns(connection, unwritten, leaving));
    if (format.converted() || now.equals(converter.columns())) {
      return false;
    }
    converter.use(now);
    MessageBatch before = records;
    records = new MessageBatch(size);
    before.deadLetters().forEach(records::add);
    Iterator<@Nullable Object[]> originals = mapped.iterator();
    for (MessageRow row : before.rows()) {
      @Nullable Object[] original = originals.next();
      try {
        records.add(converter.convert(original, deletes.get(records.rows().size()), row.origin()));
      } catch (BadRecord bad) {
        requireSkippable(bad);
        records.add(row.rejected(bad.reason()));
        originals.remove();
      }
    }
    return true;
  }

  private void requireSkippable(BadRecord bad) {
    if (!format.key().isEmpty()) {
      throw ChangeDestination.rejected(plan.target().table().name(), bad.reason());
    }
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
