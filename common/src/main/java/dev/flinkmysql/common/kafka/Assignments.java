package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.state.VersionedFormat;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The state of a {@link PartitionAssigner}.
 *
 * @param given the partitions that readers have. Their offsets are in the readers' state.
 * @param waiting those whose reader has not registered yet
 */
record Assignments(List<PartitionSplit> given, List<PartitionSplit> waiting) {
  private static final int STOCK_VERSION = 3;

  static final VersionedFormat<Assignments> FORMAT =
      new VersionedFormat<>(STOCK_VERSION + 2, Assignments::write, Assignments::read);

  private void write(DataOutput out) throws IOException {
    for (List<PartitionSplit> splits : List.of(given, waiting)) {
      out.writeInt(splits.size());
      for (PartitionSplit split : splits) {
        split.write(out);
      }
    }
  }

  private static Assignments read(int version, DataInput in) throws IOException {
    if (version < STOCK_VERSION) {
      throw new IOException("This state is from a Kafka connector older than 5.0.");
    }
    Assignments state = new Assignments(new ArrayList<>(), new ArrayList<>());
    if (version == STOCK_VERSION) {
      int count = in.readInt();
      in.readInt(); // The version of the splits.
      for (int i = 0; i < count; i++) {
        in.readInt(); // The length of this one.
        PartitionSplit split = PartitionSplit.read(1, in);
        (in.readInt() == 0 ? state.given : state.waiting).add(split);
      }
      return state;
    }
    for (List<PartitionSplit> splits : List.of(state.given, state.waiting)) {
      for (int left = in.readInt(); left > 0; left--) {
        splits.add(PartitionSplit.read(version - STOCK_VERSION + 1, in));
      }
    }
    return state;
  }
}
