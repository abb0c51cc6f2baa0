package dev.flinkmysql.sql.kafka;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.sql.formats.RowReader;
import dev.flinkmysql.sql.operators.PrivateField;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.DeserializationSchema.InitializationContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.InstantiationUtil;
import org.apache.kafka.common.errors.NetworkException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a format that we have no reader for, such as Avro, with Flink's own code. It tells a bad
 * message from an outage, and keeps one message from changing how the next is read.
 */
final class StockReader implements RowReader {
  /**
   * The registry has answered, but has no schema with the message's id, or one of another format.
   */
  private static final Pattern NO_SUCH_SCHEMA =
      Pattern.compile("error code: 40403$|^Invalid schema");

  private static final long MIN_FREE_BYTES = 16 << 20;

  private final DeserializationSchema<RowData> unopened;
  private final InitializationContext context;

  /** Null after a failure, because the format may still hold a part of the bad message. */
  private @Nullable DeserializationSchema<RowData> format;

  StockReader(DeserializationSchema<RowData> unopened, InitializationContext context) {
    this.unopened = unopened;
    this.context = context;
  }

  @Override
  public void read(byte @Nullable [] message, List<RowData> rows) throws BadRecord {
    DeserializationSchema<RowData> current = format != null ? format : open();
    format = null;
    try {
      current.deserialize(message, new ListCollector<>(rows));
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      throw rejected(e, message == null ? 0 : message.length);
    }
    if (hasUnreadAvro(current)) {
      throw new BadRecord("the message has bytes after its Avro record, so it has another schema");
    }
    format = current;
  }

  private DeserializationSchema<RowData> open() {
    try {
      DeserializationSchema<RowData> copy =
          InstantiationUtil.clone(unopened, context.getUserCodeClassLoader().asClassLoader());
      copy.open(context);
      return copy;
    } catch (Exception e) {
      throw new FlinkRuntimeException("The table's format cannot be opened.", e);
    }
  }

  /** Throws if the failure says nothing about the message. Flink then restarts the job. */
  private static BadRecord rejected(Throwable failure, long messageBytes) {
    Throwable root = FailureText.root(failure);
    // Avro allocates whatever length a message announces. If that fails although the heap has room
    // for many such messages, the length is wrong, and a restart would not help.
    Runtime jvm = Runtime.getRuntime();
    long free = jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory();
    if (root instanceof OutOfMemoryError
        && cameFrom(root, ".avro.")
        && free > MIN_FREE_BYTES + 100 * messageBytes) {
      return new BadRecord("the message announces a value that is larger than the whole message");
    }
    if (Outage.caused(failure)
        || root instanceof OutOfMemoryError
        || root instanceof LinkageError) {
      ExceptionUtils.rethrow(failure);
    }
    String reason = root.getMessage() == null ? root.toString() : root.getMessage();
    if (cameFrom(root, ".schemaregistry.client.") && !NO_SUCH_SCHEMA.matcher(reason).find()) {
      throw new NetworkException("The schema registry gives no schema: " + reason, failure);
    }
    return new BadRecord(reason);
  }

  /** Whether the failure came from a class in this package, which a jar may have relocated. */
  private static boolean cameFrom(Throwable failure, String partOfPackage) {
    return Arrays.stream(failure.getStackTrace())
        .anyMatch(frame -> frame.getClassName().contains(partOfPackage));
  }

  /**
   * Flink's Avro formats keep one buffered decoder for all messages. It would read the next message
   * from what is left of this one (FLINK-34474).
   */
  private static boolean hasUnreadAvro(Object format) {
    String name = format.getClass().getName();
    if (name.equals(
        "org.apache.flink.formats.avro.registry.confluent.debezium.DebeziumAvroDeserializationSchema")) {
      return hasUnreadAvro(PrivateField.of(format, "avroDeserializer"));
    }
    if (!name.equals("org.apache.flink.formats.avro.AvroRowDataDeserializationSchema")) {
      return false;
    }
    Object avro = PrivateField.of(format, "nestedSchema");
    Object decoder = PrivateField.orNull(avro, "decoder");
    return decoder != null
        && decoder.getClass().getName().endsWith(".BinaryDecoder")
        && (!PrivateField.of(decoder, "pos").equals(PrivateField.of(decoder, "limit"))
            || ((ByteArrayInputStream) PrivateField.of(avro, "inputStream")).available() > 0);
  }
}
