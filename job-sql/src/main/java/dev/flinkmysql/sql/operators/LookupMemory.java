package dev.flinkmysql.sql.operators;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.util.RowDataUtil;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.runtime.util.StateConfigUtil;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * Stands behind a lookup on a changelog, and makes a retraction take back the rows that were
 * emitted. Flink would look the retraction up again, and emit what the table holds by then.
 *
 * <p>Its input is one {@link #answer} for each row that was looked up. It keeps the joined rows of
 * each answer under the row's {@link RowOrigin.Identity}, until that row is retracted or replaced.
 * A retraction of a row that it has never seen keeps its own answer. So a stream that starts in the
 * middle of a topic can still delete older rows.
 */
final class LookupMemory extends AbstractStreamOperator<RowData>
    implements OneInputStreamOperator<RowData, RowData> {
  private static final long serialVersionUID = 1L;

  private static final int HIGH_BITS = 0;
  private static final int LOW_BITS = 1;
  private static final int JOINED_ROWS = 2;

  private final RowType joined;
  private final RowDataSerializer copies;
  private final boolean identityIsKey;
  private final RowOrigin.Identity lookedUpPart;
  private final Duration timeToLive;

  @SuppressWarnings("NullAway.Init")
  private transient ValueStateDescriptor<List<List<RowData>>> answers;

  @SuppressWarnings("NullAway.Init")
  private transient TypeSerializer<Tuple2<Long, Long>> identities;

  /**
   * @param identityIsKey whether a row replaces the one with its identity. If not, both count, and
   *     the older one is retracted first.
   * @param lookedUpPart tells whether two joined rows have the same row of the table
   * @param timeToLive zero keeps the answers for ever
   */
  LookupMemory(
      RowType joined, boolean identityIsKey, RowOrigin.Identity lookedUpPart, Duration timeToLive) {
    this.joined = joined;
    copies = new RowDataSerializer(joined);
    this.identityIsKey = identityIsKey;
    this.lookedUpPart = lookedUpPart;
    this.timeToLive = timeToLive;
  }

  static InternalTypeInfo<RowData> answerType(RowType joined) {
    return InternalTypeInfo.ofFields(new BigIntType(), new BigIntType(), new ArrayType(joined));
  }

  /** Earlier versions saved the rows that waited in a lookup. Such a row may have no identity. */
  static RowData answer(RowKind kind, @Nullable UUID identity, Collection<RowData> joinedRows) {
    return GenericRowData.ofKind(
        kind,
        identity == null ? null : identity.getMostSignificantBits(),
        identity == null ? null : identity.getLeastSignificantBits(),
        new GenericArrayData(joinedRows.toArray()));
  }

  static int hashOfIdentity(RowData answer) {
    return answer.isNullAt(HIGH_BITS) ? 0 : Long.hashCode(answer.getLong(HIGH_BITS));
  }

  @Override
  public void open() {
    answers =
        new ValueStateDescriptor<>(
            "answers", new ListSerializer<>(new ListSerializer<>(copies.duplicate())));
    StateTtlConfig ttl = StateConfigUtil.createTtlConfig(timeToLive.toMillis());
    if (ttl.isEnabled()) {
      answers.enableTimeToLive(ttl);
    }
    identities =
        Types.<Tuple2<Long, Long>>TUPLE(Types.LONG, Types.LONG)
            .createSerializer(getExecutionConfig().getSerializerConfig());
  }

  @Override
  public void processElement(StreamRecord<RowData> record) throws Exception {
    RowData answer = record.getValue();
    RowKind kind = answer.getRowKind();
    List<RowData> found = joinedRows(answer);
    if (answer.isNullAt(HIGH_BITS)) {
      emit(kind, found);
      return;
    }
    Tuple2<Long, Long> identity = Tuple2.of(answer.getLong(HIGH_BITS), answer.getLong(LOW_BITS));
    ValueState<List<List<RowData>>> state = getPartitionedState(identity, identities, answers);
    List<List<RowData>> kept =
        Objects.requireNonNullElseGet(state.value(), () -> new ArrayList<>(1));
    // A further lookup in this chain knows the row by the same identity.
    RowOrigin.ofThisThread().identity = new UUID(identity.f0, identity.f1);

    if (RowDataUtil.isRetractMsg(answer)) {
      emit(kind, kept.isEmpty() ? found : kept.remove(0));
    } else {
      if (identityIsKey && !kept.isEmpty()) {
        deleteUnlessReplaced(kept.remove(0), found);
      }
      kept.add(found);
      emit(kind, found);
    }
    if (kept.isEmpty()) {
      state.clear();
    } else {
      state.update(kept);
    }
  }

  /**
   * The planner may send an update without its UPDATE_BEFORE. An old joined row is then replaced
   * only if the same row of the table was found again. Any other may have another key downstream.
   */
  private void deleteUnlessReplaced(List<RowData> old, List<RowData> found) {
    List<UUID> foundAgain = found.stream().map(lookedUpPart::of).toList();
    emit(
        RowKind.DELETE,
        old.stream().filter(row -> !foundAgain.contains(lookedUpPart.of(row))).toList());
  }

  private List<RowData> joinedRows(RowData answer) {
    ArrayData array = answer.getArray(JOINED_ROWS);
    List<RowData> rows = new ArrayList<>(array.size());
    for (int i = 0; i < array.size(); i++) {
      // A binary row takes less heap, and is quick to copy and to write into a checkpoint.
      rows.add(copies.toBinaryRow(array.getRow(i, joined.getFieldCount())).copy());
    }
    return rows;
  }

  /** Emits copies, because the next operator may change a row that the state still holds. */
  private void emit(RowKind kind, List<RowData> rows) {
    for (RowData row : rows) {
      RowData copy = copies.copy(row);
      copy.setRowKind(kind);
      output.collect(new StreamRecord<>(copy));
    }
  }
}
