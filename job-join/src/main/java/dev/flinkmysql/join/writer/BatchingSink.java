package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.BatchInsert;
import java.io.Serializable;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Writes each record at least once, and keeps no state. The insert must be one that can be
 * repeated, such as that of {@link OffsetKey}.
 */
public record BatchingSink<T>(MySql mysql, BatchInsert insert, Mapping<T> mapping)
    implements Sink<T> {

  /** Adds a record to a batch, as a row or as a dead letter. */
  @FunctionalInterface
  public interface Mapping<T> extends Serializable {
    void add(T record, Batch batch);
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new BatchingWriter<>(this, context);
  }
}
