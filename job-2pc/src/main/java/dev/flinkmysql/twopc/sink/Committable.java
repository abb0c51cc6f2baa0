package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * What one writer prepared for one checkpoint: a run of staged batches, or one XA branch. A writer
 * that got no record sends one too, so that every checkpoint and every restore checks {@code
 * after}.
 *
 * @param after transactions that MySQL must have committed before, or it has gone back in time
 * @param replayed for each subtask, the first transaction that a restart spared. It and those after
 *     it are discarded now, since the checkpoint holds their records again.
 * @param firstOffsets the offset of the first message from each partition, if they came from Kafka
 */
@Internal
public record Committable(
    Protocol.Kind protocol,
    TransactionId first,
    int transactions,
    RowCounts counts,
    List<TransactionId> after,
    List<TransactionId> replayed,
    @Nullable TopicPositions firstOffsets) {

  public static final VersionedFormat<Committable> FORMAT =
      new VersionedFormat<>(2, Committable::write, Committable::read);

  public TransactionId last() {
    return first.plus(transactions - 1);
  }

  /** How many of the transactions are left, this one included. */
  int countFrom(TransactionId id) {
    return Math.toIntExact(last().sequence() - id.sequence() + 1);
  }

  boolean replays(TransactionId id) {
    return replayed.stream().anyMatch(id::isFrom);
  }

  private void write(DataOutput out) throws IOException {
    out.writeUTF(protocol.name());
    out.writeUTF(first.toString());
    out.writeInt(transactions);
    out.writeLong(counts.rows());
    out.writeLong(counts.deadLetters());
    TransactionId.writeAll(out, after);
    TransactionId.writeAll(out, replayed);
    Offsets.write(out, firstOffsets);
  }

  private static Committable read(int version, DataInput in) throws IOException {
    return new Committable(
        Protocol.Kind.valueOf(in.readUTF()),
        TransactionId.parse(in.readUTF()),
        in.readInt(),
        new RowCounts(in.readLong(), in.readLong()),
        version == 1 ? List.of() : TransactionId.readAll(in),
        version == 1 ? List.of() : TransactionId.readAll(in),
        version == 1 ? null : Offsets.read(in));
  }
}
