package dev.flinkmysql.twopc.sink;

import java.nio.ByteBuffer;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * A writer's part of a checkpoint. Checkpoint ids alone cannot order two runs, because a job that
 * restores checkpoint 5 takes a checkpoint 6 of its own.
 *
 * @param newestEpoch the sink's highest epoch at the checkpoint: a higher one started later
 */
record WriterState(long newestEpoch) {

  static final class Serializer implements SimpleVersionedSerializer<WriterState> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(WriterState state) {
      return ByteBuffer.allocate(Long.BYTES).putLong(state.newestEpoch()).array();
    }

    @Override
    public WriterState deserialize(int version, byte[] bytes) {
      Failures.requireVersion(version, getVersion());
      return new WriterState(ByteBuffer.wrap(bytes).getLong());
    }
  }
}
