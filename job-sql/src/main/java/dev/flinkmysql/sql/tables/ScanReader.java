package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.StreamingQuery;
import dev.flinkmysql.common.values.TableMapping;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.connector.jdbc.core.datastream.source.reader.RecordAndOffset;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Streams the rows of each split off the socket, and hands them to the task page by page. */
final class ScanReader implements SplitReader<RecordAndOffset<RowData>, JdbcSourceSplit> {
  /** The task gets no row of a page until it is full, and a query may give its rows slowly. */
  static final int PAGE_ROWS = 1024;

  private final MySql mysql;
  private final TableMapping fields;
  private final Session session;
  private final Queue<JdbcSourceSplit> splits = new ArrayDeque<>();
  private @Nullable StreamingQuery query;

  ScanReader(MySql mysql, TableMapping fields, Counter retries) {
    this.mysql = mysql;
    this.fields = fields;
    this.session = new Session(mysql, retries);
  }

  @Override
  public RecordsWithSplitIds<RecordAndOffset<RowData>> fetch() {
    RecordsBySplits.Builder<RecordAndOffset<RowData>> batch = new RecordsBySplits.Builder<>();
    JdbcSourceSplit split = splits.element();
    try {
      // An outage is waited out until the first row. After that, the query cannot be repeated.
      if (query == null) {
        query = session.call(c -> new StreamingQuery(c, split.getSqlTemplate()));
      }
      List<RowData> page = query.nextPage(fields::read, PAGE_ROWS);
      page.forEach(
          row -> batch.add(split, new RecordAndOffset<>(row, RecordAndOffset.NO_OFFSET, 0)));
      if (page.isEmpty()) {
        query = null;
        batch.addFinishedSplit(splits.remove().splitId());
      }
    } catch (SQLException e) {
      throw SqlErrors.failure(e, mysql);
    }
    return batch.build();
  }

  @Override
  public void handleSplitsChanges(SplitsChange<JdbcSourceSplit> change) {
    splits.addAll(change.splits());
  }

  @Override
  public void wakeUp() {}

  /** Any thread may call it. Unlike JDBC's close, it does not read a streamed result to its end. */
  @Override
  public void close() {
    session.close();
  }
}
