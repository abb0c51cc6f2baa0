package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.SinkHistory;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** The bookkeeping of one INSERT's sink, for a program that is about to start it. */
@Internal
public record SinkCommits(InsertTarget target, String name) {
  /** See {@link SinkHistory#asFirstSpelled}. */
  public static TableName asFirstSpelled(InsertTarget target, String prefix) {
    return SinkHistory.asFirstSpelled(target.mysql(), prefix, target.table().name());
  }

  /** Whether an earlier run has committed rows through this sink. */
  public boolean exist() {
    return history().holdsCommits();
  }

  /** Lets the sink start as new. The table's rows stay. */
  public void forget() {
    history().forget(false);
  }

  /** The id of its writer in a checkpoint. */
  public String writerId() {
    return SinkBuilder.ID_PREFIX + name;
  }

  /** See {@link SinkHistory#isLevelWith}. */
  public boolean isLevelWith(long checkpoint, List<byte[]> writerStates) throws IOException {
    return history().isLevelWith(checkpoint, writerStates);
  }

  /** The other sinks that have started to write the same table. */
  public List<SinkCommits> rivals() {
    Fence fence = new Fence(history().sink());
    return target
        .mysql()
        .check(c -> fence.exists(c) ? fence.rivals(c, target.table().name()) : List.<String>of())
        .stream()
        .map(rival -> new SinkCommits(target, rival))
        .toList();
  }

  /** Forgets a sink that no job has any more, so that it is no longer a rival. */
  public void retire() {
    forget();
    target.mysql().check(connection -> Sql.execute(connection, statementThatRetires()));
  }

  public String statementThatRetires() {
    SinkId sink = history().sink();
    return "DELETE FROM %s WHERE sink = %s".formatted(new Fence(sink).name().sql(), sink.literal());
  }

  /** Refuses a table that cannot be replaced, and an account that may not. */
  public void requireReplaceable() {
    target
        .mysql()
        .check(
            connection -> {
              Replacement.require(connection, target.table(), target.columns());
              Optional<Table> letters = Table.find(connection, history().sink().deadLetters());
              if (target.key().isEmpty() && letters.isPresent()) {
                Privilege.require(connection, letters.get(), Privilege.SELECT, Privilege.DELETE);
              }
              return true;
            });
  }

  /** Makes all earlier state of the sink unusable. Call it just before the job is submitted. */
  public RebuildWriter beginRebuild() {
    return new RebuildWriter(target, history().sink(), history().beginRebuild());
  }

  /** Creates the tables that are missing, and refuses an account that cannot use them. */
  public void createTables() {
    ExactlyOnceProvider.builder(target, name, false).createTables();
  }

  private SinkHistory history() {
    return new SinkHistory(target.mysql(), target.table().name().database(), name);
  }
}
