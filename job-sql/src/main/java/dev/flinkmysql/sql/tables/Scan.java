package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.values.TableMapping;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumStateSerializer;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumerator;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.JdbcSourceEnumeratorState;
import org.apache.flink.connector.jdbc.core.datastream.source.enumerator.splitter.PreparedSplitterEnumerator;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.JdbcSourceReader;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplitSerializer;
import org.apache.flink.connector.jdbc.datasource.connections.SimpleJdbcConnectionProvider;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** The stock JDBC source with one query for each split. It reads every row, or it fails. */
record Scan(MySql mysql, TableMapping fields, List<String> queries)
    implements Source<RowData, JdbcSourceSplit, JdbcSourceEnumeratorState> {

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.BOUNDED;
  }

  @Override
  public SourceReader<RowData, JdbcSourceSplit> createReader(SourceReaderContext context) {
    Counter retries = context.metricGroup().counter("retries");
    AtomicReference<@Nullable ScanReader> latest = new AtomicReference<>();
    return new JdbcSourceReader<RowData>(
        () -> {
          // Its own connection: Flink may still be closing the last split's reader.
          ScanReader reader = new ScanReader(mysql, fields, retries);
          latest.set(reader);
          return reader;
        },
        new Configuration(),
        context) {
      /** The reader's thread may be waiting for MySQL, and cannot be interrupted there. */
      @Override
      public void close() throws Exception {
        Optional.ofNullable(latest.get()).ifPresent(ScanReader::close);
        super.close();
      }
    };
  }

  /** A new finder each time: one that has handed out its splits has none for a restarted job. */
  @Override
  public SplitEnumerator<JdbcSourceSplit, JdbcSourceEnumeratorState> createEnumerator(
      SplitEnumeratorContext<JdbcSourceSplit> context) {
    List<JdbcSourceSplit> splits = new ArrayList<>();
    for (String query : queries) {
      splits.add(new JdbcSourceSplit(String.valueOf(splits.size()), query, null, null));
    }
    PreparedSplitterEnumerator finder =
        new PreparedSplitterEnumerator("unused", new Serializable[][] {{}}) {
          @Override
          public synchronized List<JdbcSourceSplit> enumerateSplits() {
            return super.enumerateSplits().isEmpty() ? List.of() : splits;
          }
        };
    JdbcConnectionOptions unused =
        new JdbcConnectionOptions.JdbcConnectionOptionsBuilder().withUrl("unused").build();
    return new JdbcSourceEnumerator(
        context, finder, new SimpleJdbcConnectionProvider(unused), new ArrayList<>());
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
