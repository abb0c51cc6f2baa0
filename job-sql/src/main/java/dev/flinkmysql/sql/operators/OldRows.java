package dev.flinkmysql.sql.operators;

import java.time.Duration;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.runtime.util.StateConfigUtil;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Stands behind a source that sends only the new row of each key, such as upsert-kafka, and adds
 * the old one. Flink's ChangelogNormalize does the same, but only where the planner wants it.
 */
final class OldRows extends AbstractStreamOperator<RowData>
    implements OneInputStreamOperator<RowData, RowData> {
  private static final long serialVersionUID = 1L;

  private final RowOrigin.Identity key;
  private final RowDataSerializer copies;
  private final ValueStateDescriptor<RowData> rows;

  private OldRows(RowType type, RowOrigin.Identity key, Duration timeToLive) {
    this.key = key;
    copies = new RowDataSerializer(type);
    rows = new ValueStateDescriptor<>("rows", copies.duplicate());
    StateTtlConfig ttl = StateConfigUtil.createTtlConfig(timeToLive.toMillis());
    if (ttl.isEnabled()) {
      rows.enableTimeToLive(ttl);
    }
  }

  static StreamNode appendTo(Operator source, RowOrigin.Identity key, Duration timeToLive) {
    RowType type = source.outputType();
    return source.append(
        SimpleOperatorFactory.of(new OldRows(type, key, timeToLive)),
        "OldRows",
        key.toString(),
        InternalTypeInfo.of(type),
        row -> key.of(row).hashCode());
  }

  @Override
  public void processElement(StreamRecord<RowData> record) throws Exception {
    RowData row = record.getValue();
    ValueState<RowData> state =
        getPartitionedState(key.of(row).toString(), StringSerializer.INSTANCE, rows);
    RowData old = state.value();
    if (row.getRowKind() == RowKind.DELETE) {
      state.clear();
      emit(RowKind.DELETE, old == null ? row : old);
      return;
    }
    state.update(copies.copy(row));
    if (old != null) {
      emit(RowKind.UPDATE_BEFORE, old);
    }
    emit(old == null ? RowKind.INSERT : RowKind.UPDATE_AFTER, row);
  }

  private void emit(RowKind kind, RowData row) {
    RowData copy = copies.copy(row);
    copy.setRowKind(kind);
    output.collect(new StreamRecord<>(copy));
  }
}
