package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.StreamingQuery;
import dev.flinkmysql.common.values.TableMapping;
import java.io.IOException;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.Collector;

/**
 * Runs several scans of one server in turn, in one transaction, because MySQL cannot share a
 * snapshot between connections. It emits pages of rows, each with the number of its scan. A lost
 * connection fails the job: what followed it would be of another moment.
 */
final class Snapshot extends RichFlatMapFunction<Long, Tuple2<Integer, byte[]>> {
  private static final long serialVersionUID = 1L;

  record Part(MySql mysql, TableMapping fields, String query, TypeSerializer<RowData> serializer)
      implements Serializable {}

  private final List<Part> parts = new ArrayList<>();

  /** Adds a scan, and returns the function that takes its rows out of the pages. */
  FlatMapFunction<Tuple2<Integer, byte[]>, RowData> add(Part part) {
    int number = parts.size();
    parts.add(part);
    TypeSerializer<RowData> serializer = part.serializer();
    return (page, out) -> {
      DataInputDeserializer rows = new DataInputDeserializer(page.f1);
      while (page.f0 == number && rows.available() > 0) {
        out.collect(serializer.deserialize(rows));
      }
    };
  }

  @Override
  public void flatMap(Long start, Collector<Tuple2<Integer, byte[]>> out) throws Exception {
    MySql mysql = parts.get(0).mysql();
    // Another thread waits for MySQL, since a cancelled task cannot be interrupted at a socket.
    ExecutorService thread = Executors.newSingleThreadExecutor();
    try (Session session =
        new Session(mysql, getRuntimeContext().getMetricGroup().counter("retries"))) {
      Connection connection = thread.submit(() -> session.call(this::begin)).get();
      for (int number = 0; number < parts.size(); number++) {
        Part part = parts.get(number);
        String timeout = part.mysql().properties().getProperty("socketTimeout");
        connection.setNetworkTimeout(Runnable::run, Integer.parseInt(timeout));
        StreamingQuery query =
            thread.submit(() -> new StreamingQuery(connection, part.query())).get();
        Callable<List<RowData>> fetch =
            () -> query.nextPage(part.fields()::read, ScanReader.PAGE_ROWS);
        List<RowData> page = thread.submit(fetch).get();
        while (!page.isEmpty()) {
          Future<List<RowData>> next = thread.submit(fetch);
          out.collect(Tuple2.of(number, bytes(page, part.serializer())));
          page = next.get();
        }
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof SQLException cause ? SqlErrors.failure(cause, mysql) : e;
    } finally {
      thread.shutdownNow();
    }
  }

  /**
   * Locks the definition of each table, because the snapshot would show no row of a table that
   * replaces one of them later. MySQL takes the snapshot at the first read of a row.
   */
  private Connection begin(Connection connection) throws SQLException {
    Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    Sql.execute(connection, "START TRANSACTION READ ONLY");
    for (Part part : parts) {
      Sql.query(connection, "SELECT 1 FROM " + part.fields().table().sql() + " LIMIT 0", row -> 1);
    }
    return connection;
  }

  private static byte[] bytes(List<RowData> page, TypeSerializer<RowData> serializer)
      throws IOException {
    DataOutputSerializer bytes = new DataOutputSerializer(1 << 16);
    for (RowData row : page) {
      serializer.serialize(row, bytes);
    }
    return bytes.getCopyOfBuffer();
  }
}
