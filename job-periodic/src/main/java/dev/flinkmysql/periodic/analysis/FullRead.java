package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.Streaming;
import dev.flinkmysql.periodic.analysis.Analysis.RowReader;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.RoundWork;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * A round of an analysis: emits every row exactly once, since a row sent twice is counted twice.
 */
record FullRead<T>(Scan scan, List<Column> columns, RowReader<T> reader) implements RoundWork<T> {

  private record Sized<T>(T value, long bytes) {}

  @Override
  public List<Scan> scans() {
    return List.of(scan);
  }

  /** The failed attempt's records have an older timestamp, so the sink drops their results. */
  @Override
  public boolean resumable() {
    return false;
  }

  @Override
  public Reads read(Chunk chunk, Session source, Session target, Consumer<List<T>> out)
      throws SQLException {
    String sql =
        "SELECT %s FROM %s WHERE %s"
            .formatted(
                Sql.quote(columns.stream().map(Column::name).toList()),
                scan.table().sql(),
                scan.key().within(chunk.range()));
    AtomicBoolean emitted = new AtomicBoolean();
    long rows =
        source.call(
            connection -> {
              if (emitted.get()) {
                throw new IllegalStateException("A chunk broke off, so the round starts again");
              }
              return Streaming.inPages(
                  connection,
                  sql,
                  this::sized,
                  Sized::bytes,
                  page -> {
                    emitted.set(true);
                    out.accept(page.stream().map(Sized::value).toList());
                  });
            });
    return new Reads(rows, 0);
  }

  private Sized<T> sized(ResultSet row) throws SQLException {
    long bytes = 0;
    for (int i = 1; i <= columns.size(); i++) {
      byte[] value = row.getBytes(i);
      bytes += value == null ? 0 : value.length;
    }
    return new Sized<>(reader.read(row), bytes);
  }
}
