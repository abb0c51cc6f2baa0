package dev.flinkmysql.sql.operators;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Where the row that a thread is working on came from. A row has no place for this. But chained
 * operators call each other on one thread, so an operator can set it for the time of its call.
 */
@Internal
public final class RowOrigin {
  private static final ThreadLocal<RowOrigin> OF_THREAD = ThreadLocal.withInitial(RowOrigin::new);

  /** The Kafka message whose rows the source is emitting. */
  public @Nullable ConsumerRecord<byte[], byte[]> message;

  /** The {@link Identity} that the row had before its columns were cut down to those in use. */
  @Nullable UUID identity;

  private RowOrigin() {}

  public static RowOrigin ofThisThread() {
    return OF_THREAD.get();
  }

  /** A digest of some of a row's fields. A row and its retraction have the same one. */
  static final class Identity implements Serializable {
    private static final long serialVersionUID = 1L;

    private final int[] fields;
    private final List<RowType.RowField> columns;
    private final RowDataSerializer serializer;

    Identity(RowType type, int[] fields) {
      this.fields = fields;
      columns = Arrays.stream(fields).mapToObj(type.getFields()::get).toList();
      serializer =
          new RowDataSerializer(
              Arrays.stream(fields).mapToObj(type::getTypeAt).toArray(LogicalType[]::new));
    }

    @Override
    public String toString() {
      return new RowType(columns).asSummaryString();
    }

    UUID of(RowData row) {
      BinaryRowData binary = serializer.toBinaryRow(ProjectedRowData.from(fields).replaceRow(row));
      binary.setRowKind(RowKind.INSERT);
      MemorySegment[] bytes = binary.getSegments();
      return UUID.nameUUIDFromBytes(
          BinarySegmentUtils.copyToBytes(bytes, binary.getOffset(), binary.getSizeInBytes()));
    }
  }

  /** Sets the identity of each row that enters an operator, for the operators behind it. */
  static final class Identifying extends Wrapper {
    private static final long serialVersionUID = 1L;

    private final Identity identity;

    Identifying(StreamOperator<RowData> operator, Identity identity) {
      super(operator);
      this.identity = identity;
    }

    @Override
    protected void row(int input, StreamRecord<RowData> record) throws Exception {
      RowOrigin origin = ofThisThread();
      UUID outer = origin.identity;
      origin.identity = identity.of(record.getValue());
      super.row(input, record);
      origin.identity = outer;
    }
  }
}
