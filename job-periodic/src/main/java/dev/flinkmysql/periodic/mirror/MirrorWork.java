package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.RoundWork;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** A round of the mirror: sees that the tables are still the same, and reconciles each chunk. */
record MirrorWork(List<MirroredTable> tables, boolean deletes) implements RoundWork<Changes> {

  @Override
  public List<Scan> scans() {
    return tables.stream()
        .map(table -> new Scan(table.source().name(), table.key(), table.cursor() != null))
        .toList();
  }

  @Override
  public boolean resumable() {
    return true;
  }

  @Override
  public Reads read(Chunk chunk, Session source, Session target, Consumer<List<Changes>> out)
      throws SQLException {
    MirroredTable table = tables.get(chunk.table());
    return new Reconciler(chunk, table, deletes, source, target, c -> out.accept(List.of(c))).run();
  }

  @Override
  public void beforeRound(Session source, Session target) throws SQLException {
    for (MirroredTable table : tables) {
      stopIfChanged(source, table.source(), t -> t.primaryKey().stream().toList());
      stopIfChanged(target, table.target(), Table::uniqueKeys);
    }
  }

  private static void stopIfChanged(Session side, Table was, Function<Table, List<Index>> keys)
      throws SQLException {
    Optional<Table> now = side.call(connection -> Table.find(connection, was.name()));
    if (now.isEmpty()) {
      throw Failures.stop(was.name() + " no longer exists.", "Check the tables");
    }
    List<String> before = shape(was, keys);
    List<String> after = shape(now.get(), keys);
    Stream.concat(
            after.stream().filter(part -> !before.contains(part)).map(part -> "has a new " + part),
            before.stream().filter(part -> !after.contains(part)).map(part -> "lost its " + part))
        .findFirst()
        .ifPresent(
            change -> {
              throw Failures.stop(was.name() + " " + change + ".", "Make source and target alike");
            });
  }

  /** What decides whether values arrive unchanged. Defaults, comments and plain indexes do not. */
  private static List<String> shape(Table table, Function<Table, List<Index>> keys) {
    return Stream.concat(
            table.columns().stream().map(MirrorWork::describe),
            keys.apply(table).stream().map(key -> "unique key on " + key.columns()))
        .toList();
  }

  private static String describe(Column column) {
    return "column " + TargetSchema.definition(column);
  }
}
