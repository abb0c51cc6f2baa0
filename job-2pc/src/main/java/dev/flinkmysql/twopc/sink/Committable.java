package dev.flinkmysql.twopc.sink;

import java.io.IOException;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * What one writer prepared for one checkpoint: one XA branch, or a run of staged batches.
 *
 * @param rows not counting dead letters
 */
record Committable(
    Protocol protocol, TransactionId first, int transactions, long rows, long deadLetters) {

  TransactionId last() {
    return first.plus(transactions - 1);
  }

  static final class Serializer implements SimpleVersionedSerializer<Committable> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(Committable committable) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(64);
      out.writeUTF(committable.protocol().name());
      out.writeUTF(committable.first().toString());
      out.writeInt(committable.transactions());
      out.writeLong(committable.rows());
      out.writeLong(committable.deadLetters());
      return out.getCopyOfBuffer();
    }

    @Override
    public Committable deserialize(int version, byte[] bytes) throws IOException {
      Failures.requireVersion(version, getVersion());
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      return new Committable(
          Protocol.valueOf(in.readUTF()),
          TransactionId.parse(in.readUTF()),
          in.readInt(),
          in.readLong(),
          in.readLong());
    }
  }
}
