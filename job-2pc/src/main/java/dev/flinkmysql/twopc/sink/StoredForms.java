package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How the sink's state is stored in checkpoints, and how older formats are read. Format 1 is from a
 * release that kept no positions in MySQL, and did not record which transactions come before which.
 */
final class StoredForms {
  static final VersionedFormat<WriterState> WRITER_STATE =
      new VersionedFormat<>(2, StoredForms::writeState, StoredForms::readState);

  static final VersionedFormat<Committable> COMMITTABLE =
      new VersionedFormat<>(2, StoredForms::writeCommittable, StoredForms::readCommittable);

  private StoredForms() {}

  private static void writeState(WriterState state, DataOutput out) throws IOException {
    out.writeLong(state.newestEpoch());
    writeIds(out, state.prepared());
  }

  private static WriterState readState(int format, DataInput in) throws IOException {
    return format == 1
        ? new WriterState(in.readLong(), List.of(), true)
        : new WriterState(in.readLong(), readIds(in), false);
  }

  private static void writeCommittable(Committable committable, DataOutput out) throws IOException {
    out.writeUTF(committable.protocol().name());
    out.writeUTF(committable.first().toString());
    out.writeInt(committable.transactions());
    out.writeLong(committable.counts().rows());
    out.writeLong(committable.counts().deadLetters());
    writeIds(out, committable.after());
    writeIds(out, committable.replayed());
    writeOffsets(out, committable.firstOffsets());
  }

  private static Committable readCommittable(int format, DataInput in) throws IOException {
    return new Committable(
        Protocol.Kind.valueOf(in.readUTF()),
        TransactionId.parse(in.readUTF()),
        in.readInt(),
        new RowCounts(in.readLong(), in.readLong()),
        format == 1 ? List.of() : readIds(in),
        format == 1 ? List.of() : readIds(in),
        format == 1 ? null : readOffsets(in));
  }

  private static void writeIds(DataOutput out, List<TransactionId> ids) throws IOException {
    out.writeInt(ids.size());
    for (TransactionId id : ids) {
      out.writeUTF(id.toString());
    }
  }

  private static List<TransactionId> readIds(DataInput in) throws IOException {
    List<TransactionId> ids = new ArrayList<>();
    for (int count = in.readInt(); count > 0; count--) {
      ids.add(TransactionId.parse(in.readUTF()));
    }
    return ids;
  }

  /** The offsets are null if the sink keeps no positions. Staged batches use this form too. */
  static void writeOffsets(DataOutput out, @Nullable TopicPositions offsets) throws IOException {
    out.writeBoolean(offsets != null);
    if (offsets != null) {
      out.writeUTF(offsets.topicId());
      out.writeInt(offsets.next().size());
      for (Map.Entry<Integer, Long> partition : offsets.next().entrySet()) {
        out.writeInt(partition.getKey());
        out.writeLong(partition.getValue());
      }
    }
  }

  static @Nullable TopicPositions readOffsets(DataInput in) throws IOException {
    if (!in.readBoolean()) {
      return null;
    }
    String topicId = in.readUTF();
    Map<Integer, Long> offsets = new HashMap<>();
    for (int count = in.readInt(); count > 0; count--) {
      offsets.put(in.readInt(), in.readLong());
    }
    return new TopicPositions(topicId, offsets);
  }
}
