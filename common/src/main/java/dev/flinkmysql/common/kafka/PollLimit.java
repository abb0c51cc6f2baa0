package dev.flinkmysql.common.kafka;

import org.apache.kafka.common.ClusterResource;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * Limits a poll in decompressed bytes, for which Kafka's consumer has no setting. When a
 * deserializer throws, the consumer returns the records before that one, and begins its next poll
 * with the same record. It also logs an error, which is harmless here.
 */
final class PollLimit {
  static final int MAX_BYTES = 4 << 20;

  /** So few that messages of up to 50 kB never reach the limit, and leave no error in the log. */
  static final int MAX_RECORDS = 80;

  private long bytes;

  /** A record's key and value come with the same headers object, so another means a new record. */
  private @Nullable Headers current;

  void reset() {
    bytes = 0;
  }

  /** Counts the bytes. It also reports new metadata, which Kafka announces to deserializers. */
  final class Counting implements Deserializer<byte[]>, ClusterResourceListener {
    private final Deserializer<byte[]> actual;
    private final Runnable onMetadata;

    Counting(Deserializer<byte[]> actual, Runnable onMetadata) {
      this.actual = actual;
      this.onMetadata = onMetadata;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public byte[] deserialize(String topic, Headers headers, byte[] data) {
      if (headers != current) {
        if (bytes >= MAX_BYTES) {
          throw new SerializationException("This poll is full.");
        }
        current = headers;
        for (Header header : headers) {
          bytes += header.value() == null ? 0 : header.value().length;
        }
      }
      bytes += data.length;
      return actual.deserialize(topic, headers, data);
    }

    @Override
    public byte[] deserialize(String topic, byte[] data) {
      return actual.deserialize(topic, data);
    }

    @Override
    public void onUpdate(ClusterResource cluster) {
      onMetadata.run();
    }

    @Override
    public void close() {
      actual.close();
    }
  }
}
