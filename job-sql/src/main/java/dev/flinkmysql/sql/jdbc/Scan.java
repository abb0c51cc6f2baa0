package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.MySql;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.jdbc.core.datastream.source.JdbcSourceOptions;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumStateSerializer;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumerator;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumeratorState;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.splitter.PreparedSplitterEnumerator;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.JdbcSourceReader;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.JdbcSourceSplitReader;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.RecordAndOffset;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplitSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.table.data.RowData;

/** The stock reader and enumerator, set up so that a scan streams and never finishes short. */
final class Scan implements Source<RowData, JdbcSourceSplit, JdbcSourceEnumeratorState> {
  private static final long serialVersionUID = 1L;
  private static final long BATCH_BYTES = 8 << 20;
  private static final int BATCH_ROWS = 1024;

  private final MySql mysql;
  private final Fields fields;
  private final TypeInformation<RowData> type;
  private final String query;
  private final Serializable[][] splits;

  /** Runs the query once for each row of parameters in {@code splits}. */
  Scan(
      MySql mysql,
      Fields fields,
      TypeInformation<RowData> type,
      String query,
      Serializable[][] splits) {
    this.mysql = mysql;
    this.fields = fields;
    this.type = type;
    this.query = query;
    this.splits = splits;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.BOUNDED;
  }

  @Override
  public SourceReader<RowData, JdbcSourceSplit> createReader(SourceReaderContext context) {
    long rowBytes = 1 + fields.list().stream().mapToLong(Field::width).sum();
    int batchRows = (int) Math.max(1, Math.min(BATCH_ROWS, BATCH_BYTES / rowBytes));
    Configuration config =
        new Configuration()
            // The driver's sign for streaming rows off the socket.
            .set(JdbcSourceOptions.RESULTSET_FETCH_SIZE, Integer.MIN_VALUE)
            .set(JdbcSourceOptions.READER_FETCH_BATCH_SIZE, batchRows);
    Counter retries = context.metricGroup().counter("retries");
    AtomicReference<Connections> latest = new AtomicReference<>(new Connections(mysql, retries));
    Supplier<SplitReader<RecordAndOffset<RowData>, JdbcSourceSplit>> readers =
        () -> {
          // Its own connection: Flink may still be closing the last split's reader.
          Connections own = new Connections(mysql, retries);
          latest.set(own);
          return new JdbcSourceSplitReader<RowData>(
              context, config, type, own, DeliveryGuarantee.AT_LEAST_ONCE, fields) {
            @Override
            public void close() {
              own.closeConnection();
            }
          };
        };
    return new JdbcSourceReader<>(readers, config, context) {
      /** The reader's thread may be waiting for MySQL, and cannot be interrupted there. */
      @Override
      public void close() throws Exception {
        Objects.requireNonNull(latest.get()).closeConnection();
        super.close();
      }
    };
  }

  /** A new splitter each time: one that has handed out its splits has none for a restarted job. */
  @Override
  public SplitEnumerator<JdbcSourceSplit, JdbcSourceEnumeratorState> createEnumerator(
      SplitEnumeratorContext<JdbcSourceSplit> context) {
    return new JdbcSourceEnumerator(
        context,
        PreparedSplitterEnumerator.of(query, splits),
        new Connections(mysql, new SimpleCounter()),
        new ArrayList<>());
  }

  @Override
  public SplitEnumerator<JdbcSourceSplit, JdbcSourceEnumeratorState> restoreEnumerator(
      SplitEnumeratorContext<JdbcSourceSplit> context, JdbcSourceEnumeratorState state) {
    throw new Fatal(
        "A scan of " + fields.table() + " cannot go on from a checkpoint or savepoint.");
  }

  @Override
  public SimpleVersionedSerializer<JdbcSourceSplit> getSplitSerializer() {
    return new JdbcSourceSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<JdbcSourceEnumeratorState> getEnumeratorCheckpointSerializer() {
    return new JdbcSourceEnumStateSerializer(new JdbcSourceSplitSerializer());
  }
}
