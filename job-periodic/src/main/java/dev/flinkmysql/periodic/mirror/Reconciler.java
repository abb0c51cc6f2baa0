package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.mirror.Repair.Step;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.SourceTable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what the target lacks, or has too much, in one chunk. */
final class Reconciler {
  private final Chunk chunk;
  private final SourceTable table;
  private final SourceRows sourceRows;
  private final TargetRows targetRows;
  private final HashedRows source;
  private final HashedRows target;
  private final boolean deletes;
  private final Consumer<Repair> out;
  private byte @Nullable [] tables;
  private long read;

  Reconciler(Chunk chunk, Endpoints endpoints, boolean deletes, Consumer<Repair> out) {
    this.chunk = chunk;
    this.deletes = deletes;
    this.out = out;
    table = chunk.tables().source();
    sourceRows = new SourceRows(chunk.tables(), endpoints);
    targetRows = new TargetRows(chunk.tables(), endpoints.target());
    source = new HashedRows(table.endpoint(endpoints), table.from(), table.columns());
    target = targetRows.hashed();
  }

  Reads run() {
    TableKey key = table.key();
    KeyRange range = chunk.range();
    long checked = 0;
    if (key == null) {
      checked = replaceIfDifferent();
    } else if (chunk.changedSince() != Chunk.EVERY_ROW) {
      copyChanged(key);
    } else if (target.nth(key, range, 1).isEmpty()) {
      copyAll(key);
    } else {
      checked = new RangeComparison(key, source, target).run(range, found -> repair(key, found));
    }
    return new Reads(read, checked);
  }

  private void repair(TableKey key, RangeComparison.Differences found) {
    // Deletes go first: to the target, a key that changed only in letter case is the same row.
    if (deletes) {
      TableKey.inGroups(found.extra())
          .forEach(keys -> send(Step.DELETE, keys.stream().map(Key::bytes).toList()));
    }
    List<Key> wanted = Stream.concat(found.different().stream(), found.missing().stream()).toList();
    TableKey.inGroups(wanted).forEach(keys -> fetch(key.among(keys), true, this::write));
  }

  /** The cursor's overlap reads rows again, so only those that the target lacks are written. */
  private void copyChanged(TableKey key) {
    Column cursor = Objects.requireNonNull(table.cursor());
    String since = "FROM_UNIXTIME(" + chunk.changedSince() + ")";
    if (cursor.dataType().equals("datetime")) {
      // A DATETIME holds its writer's wall clock, which is most often the server's.
      since = "CONVERT_TZ(" + since + ", '+00:00', @@global.time_zone)";
    }
    fetch(
        cursor.sql() + " >= " + since + " AND " + key.within(chunk.range()),
        true,
        rows -> write(target.server().call(c -> targetRows.lacking(c, key, rows))));
  }

  /**
   * A first copy is faster without hashes, but then the writer cannot check the rows. So this
   * method checks that the source was not altered, since it could have gained digits that the
   * target rounds.
   */
  private void copyAll(TableKey key) {
    fetch(key.within(chunk.range()), !targetRows.uncertainColumns().isEmpty(), this::write);
    if (read > 0
        && !source
            .server()
            .call(c -> Table.find(c, table.name()))
            .map(Table::columns)
            .equals(Optional.of(table.whole().columns()))) {
      throw Endpoint.stop(table.name() + " was altered while it was read.", "Finish altering it");
    }
  }

  /** Returns the rows checked. One query reads the new rows, so they are of one moment. */
  private long replaceIfDifferent() {
    HashedRows.Checksum wanted = source.server().call(source::checksum);
    if (!wanted.equals(target.server().call(target::checksum))) {
      read =
          sourceRows.fetch(
              "TRUE",
              true,
              () -> send(Step.BEGIN_REPLACEMENT, List.of()),
              rows -> send(Step.ADD, rows));
      send(Step.COMMIT_REPLACEMENT, List.of());
    }
    return wanted.rows();
  }

  /** A query that broke off runs again: writing a row twice does no harm. */
  private void fetch(String where, boolean hashed, Consumer<List<byte[][]>> pages) {
    read += sourceRows.fetch(where, hashed, () -> {}, pages);
  }

  private void write(List<byte[][]> rows) {
    if (!rows.isEmpty()) {
      send(Step.WRITE, rows);
    }
  }

  private void send(Step step, List<byte[][]> rows) {
    if (tables == null) {
      tables = chunk.tables().toBytes();
    }
    out.accept(new Repair(tables, step, rows.toArray(byte[][][]::new)));
  }
}
