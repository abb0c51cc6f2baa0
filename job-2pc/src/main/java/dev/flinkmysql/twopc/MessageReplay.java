package dev.flinkmysql.twopc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.Replay;
import dev.flinkmysql.common.write.Replay.Group;
import dev.flinkmysql.common.write.Replay.Result;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.sink.MessageMapping;
import dev.flinkmysql.twopc.sink.Target;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.jspecify.annotations.Nullable;

/**
 * {@code bin/run 2pc replay}: writes a dead letter's row as the job would, unless that would undo a
 * later message. Rows do not say when they were written, so a stored row counts as the newer one,
 * unless its version is lower or this replay wrote it from an earlier letter.
 */
final class MessageReplay {
  private static final Result SKIPPED =
      new Result(false, "Removed, since the mapping skips them", "");
  private static final Result OUTDATED =
      new Result(false, "Removed, since the row has the same values or a higher version", "");
  private static final String HELD =
      "Kept, since they would replace a row that may be newer (run this again with --replay.overwrite to replace it, and delete a letter first to keep its row)";

  private final Target target;
  private final MessageMapping mapping;
  private final @Nullable ReplaceRow upsert;
  private final TableWriter insert;
  private final boolean overwrite;

  /** Hashes of the rows that the letters of the current partition have written. */
  private final Set<UUID> ours = new HashSet<>();

  MessageReplay(SinkOptions options, boolean overwrite) {
    this.overwrite = overwrite;
    target = options.target();
    mapping = new JsonToRow(target, options);
    upsert = options.upsert() == null ? null : options.upsert().on(target);
    insert = TableWriter.appending(target.table(), ValueRule.JAVA);
  }

  void run(String sink, PrintStream out) {
    Replay replay = new Replay(target.mysql(), target.table().name().database(), out);
    // A letter with a topic in brackets holds a row of another program, and no message.
    List<Group> all = replay.groups().stream().filter(g -> !g.topic().startsWith("(")).toList();
    List<Group> own = all.stream().filter(group -> group.writer().equals(sink)).toList();
    if (own.isEmpty()) {
      replay.say("Sink '" + sink + "' has no dead letters.");
      all.forEach(g -> replay.keep(g, "Sink '" + g.writer() + "' has some (pass its options)"));
    } else {
      target.mysql().check(this::prepare);
    }
    for (Group partition : own) {
      // Only within a partition does the higher offset mean the later message.
      ours.clear();
      replay.replay(partition, this::write);
    }
    replay.summarise();
  }

  private boolean prepare(Connection connection) throws SQLException {
    Privilege.require(connection, target.table(), Privilege.INSERT);
    if (upsert != null) {
      Privilege.require(connection, target.table(), Privilege.SELECT, Privilege.UPDATE);
    }
    mapping.createTables(connection);
    mapping.open(new UnregisteredMetricsGroup());
    return true;
  }

  private Result write(Connection connection, Message letter) throws SQLException, BadRecord {
    Table now = insert.watch().current(connection);
    Batch batch = mapping.rows(connection, now, List.of(letter));
    if (!batch.letters().isEmpty()) {
      throw new BadRecord(batch.letters().get(0).reason());
    } else if (batch.rows().isEmpty()) {
      return SKIPPED;
    } else if (upsert == null) {
      insert.write(connection, batch);
      return Result.WRITTEN;
    }
    // Adding to a counter undoes nothing, so only the other columns are compared.
    List<String> counters = upsert.counters();
    List<String> compared = batch.columns().stream().filter(c -> !counters.contains(c)).toList();
    StoredRow row = new StoredRow(now, keyCondition(now, batch), compared);
    // An INSERT that fails uses up an AUTO_INCREMENT id, so the key is looked up first.
    if (row.lock(connection).isEmpty() && insertIfNew(connection, batch)) {
      ours.add(hash(row.lock(connection)));
      return Result.WRITTEN;
    }
    return update(connection, batch, row, upsert);
  }

  /** Returns false if the key is taken after all, for example by the running job. */
  private boolean insertIfNew(Connection connection, Batch batch) throws SQLException {
    try {
      insert.write(connection, batch);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw e;
      }
      return false;
    }
  }

  /** Tries the upsert, looks at what it did, and takes it back if that was too much. */
  private Result update(Connection connection, Batch batch, StoredRow row, ReplaceRow update)
      throws SQLException {
    Map<String, String> before = row.lock(connection);
    Sql.execute(connection, "SAVEPOINT letter");
    new TableWriter(insert.watch(), insert.rule(), update, List.of(), null)
        .write(connection, batch);
    Map<String, String> after = row.lock(connection);
    boolean found = !before.isEmpty() && !after.isEmpty();
    if (found && before.equals(after)) {
      return update.counters().isEmpty() ? OUTDATED : Result.WRITTEN;
    }
    // An upsert changes the version only upwards.
    boolean newer = !Objects.equals(before.get(update.version()), after.get(update.version()));
    if (found && (newer || ours.contains(hash(before)))) {
      ours.add(hash(after));
      return Result.WRITTEN;
    }
    String change =
        found
            ? "%.200s (%s)".formatted(row.condition(), differences(before, after))
            : "the one that has this message's key";
    if (overwrite) {
      return new Result(false, Result.WRITTEN.heading(), "replaced the row " + change);
    }
    Sql.execute(connection, "ROLLBACK TO SAVEPOINT letter");
    return new Result(true, HELD, "would replace a row that may be newer: " + change);
  }

  /** The condition for the row with the letter's key. It is FALSE if the message lacks the key. */
  private String keyCondition(Table now, Batch batch) throws SQLException, BadRecord {
    List<Column> columns = insert.watch().written(now, batch.columns());
    StringJoiner condition = new StringJoiner(" AND ").setEmptyValue("FALSE");
    for (String name : now.identifyingKey(batch.columns()).map(Index::columns).orElse(List.of())) {
      int i = Column.names(columns).indexOf(name);
      Object value = insert.rule().convert(columns.get(i), batch.rows().get(0).values()[i]);
      if (value == null || Literals.DEFAULT.equals(value)) {
        return "FALSE";
      }
      condition.add(Literals.equality(columns.get(i).sql(), columns.get(i), value));
    }
    return condition.toString();
  }

  private record StoredRow(Table table, String condition, List<String> columns) {

    /** Returns the value of each column as a literal, or nothing if there is no such row. */
    Map<String, String> lock(Connection connection) throws SQLException {
      List<ColumnReader> readers = columns.stream().map(c -> ColumnReader.of(table, c)).toList();
      String selected = readers.stream().map(reader -> reader.select("")).collect(joining(", "));
      Map<String, String> values = new LinkedHashMap<>();
      try {
        Sql.query(
            connection,
            "SELECT %s FROM %s WHERE %s FOR UPDATE"
                .formatted(selected, table.name().sql(), condition),
            result -> {
              for (int i = 0; i < readers.size(); i++) {
                Object value = readers.get(i).read(result, i + 1);
                values.put(columns.get(i), Literals.append(new StringBuilder(), value).toString());
              }
              return true;
            });
      } catch (SQLException e) {
        // A key that its column cannot hold fails the query. The INSERT then rejects the row.
        if (SqlErrors.isTransient(e)) {
          throw e;
        }
      }
      return values;
    }
  }

  private static String differences(Map<String, String> before, Map<String, String> after) {
    return before.keySet().stream()
        .filter(column -> !Objects.equals(before.get(column), after.get(column)))
        .map(column -> "%s %.40s -> %.40s".formatted(column, before.get(column), after.get(column)))
        .collect(joining(", "));
  }

  private static UUID hash(Map<String, String> row) {
    return UUID.nameUUIDFromBytes(row.toString().getBytes(UTF_8));
  }
}
