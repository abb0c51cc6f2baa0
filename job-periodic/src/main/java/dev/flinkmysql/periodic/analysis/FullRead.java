package dev.flinkmysql.periodic.analysis;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.StreamingQuery;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundWork;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TablePair;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A round of an analysis: emits every row exactly once, since a row sent twice is counted twice.
 * One query reads the whole table, because MySQL cannot share a snapshot between connections.
 *
 * @param sourceId the source, as the bookkeeping table records it
 */
record FullRead<T>(
    TableName source, String sourceId, List<String> columns, Analysis.RowReader<T> reader)
    implements RoundWork<T> {

  /** Refuses a source that cannot be read as it is now. */
  SourceTable check(Connection connection) throws SQLException {
    Table table = Table.require(connection, source);
    List<Column> read =
        columns.stream().map(name -> ColumnReader.of(table, name).column()).toList();
    Privilege.require(connection, table, Privilege.SELECT);
    // With no key, the table is one chunk.
    return new SourceTable(table, read, null, null, null);
  }

  @Override
  public TableCheck tableCheck(
      Endpoints endpoints, @Nullable TargetLocks locks, @Nullable RoundLog log) {
    // If there is no target, the source stands in for it.
    TableName target = log == null ? source : log.anchor();
    return recheckAll -> {
      try {
        SourceTable table = endpoints.source().check(this::check);
        TablePair tables =
            new TablePair(
                table,
                locks == null
                    ? table.whole()
                    : Endpoint.under(locks).check(c -> Table.require(c, target)),
                List.of());
        return new RoundTables(List.of(tables), List.of());
      } catch (Refusal problem) {
        return new RoundTables(
            List.of(),
            List.of(new Waiting(target, sourceId, String.valueOf(problem.getMessage()))));
      }
    };
  }

  @Override
  public Reads read(Chunk chunk, Endpoints endpoints, Consumer<List<T>> out) {
    SourceTable table = chunk.tables().source();
    String sql =
        "SELECT %s FROM %s"
            .formatted(
                columns.stream()
                    .map(
                        name ->
                            ColumnReader.of(table.whole(), name).selectForGetters("")
                                + " AS "
                                + Sql.quote(name))
                    .collect(joining(", ")),
                source.sql());
    List<String> types = table.columns().stream().map(Column::dataType).toList();
    boolean instants = types.contains("timestamp");
    AtomicBoolean emitted = new AtomicBoolean();
    long rows =
        table
            .endpoint(endpoints)
            .call(
                connection -> {
                  if (emitted.get()) {
                    throw new IllegalStateException(
                        "The query broke off, so the round starts again");
                  }
                  return new StreamingQuery(connection, sql)
                      .readAll(
                          row -> reader.read(instants ? withInstants(row, types) : row),
                          page -> {
                            emitted.set(true);
                            out.accept(page);
                          });
                });
    return new Reads(rows, 0);
  }

  /** The driver would take a TIMESTAMP's time in UTC for a time in the JVM's zone. */
  private static ResultSet withInstants(ResultSet row, List<String> types) {
    InvocationHandler getters =
        (proxy, method, args) -> {
          if (method.getName().equals("getTimestamp")
              || (method.getName().equals("getObject")
                  && args[args.length - 1] == Timestamp.class)) {
            int column = args[0] instanceof String name ? row.findColumn(name) : (int) args[0];
            if (types.get(column - 1).equals("timestamp")) {
              LocalDateTime utc = row.getObject(column, LocalDateTime.class);
              return utc == null ? null : Timestamp.from(utc.toInstant(ZoneOffset.UTC));
            }
          }
          try {
            return method.invoke(row, args);
          } catch (InvocationTargetException e) {
            throw e.getTargetException();
          }
        };
    return (ResultSet)
        Proxy.newProxyInstance(
            FullRead.class.getClassLoader(), new Class<?>[] {ResultSet.class}, getters);
  }
}
