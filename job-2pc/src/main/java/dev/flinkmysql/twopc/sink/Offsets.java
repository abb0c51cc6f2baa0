package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The stored form of offsets in a topic, which input that is not from Kafka lacks. */
@Internal
public final class Offsets {
  private Offsets() {}

  public static void write(DataOutput out, @Nullable TopicPositions offsets) throws IOException {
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

  public static @Nullable TopicPositions read(DataInput in) throws IOException {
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
