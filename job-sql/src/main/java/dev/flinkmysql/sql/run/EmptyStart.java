package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.sql.usage.Rereadable;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.util.List;

/**
 * Refuses a streaming INSERT that starts with no state and no rebuild, if the rows that are already
 * in its target would make that target wrong.
 *
 * @param steps the whole script, as a bounded INSERT may fill the target first
 */
record EmptyStart(StreamInsert.Wired wired, List<Step> steps) {
  private static final String RESUME =
      "Run it with the --state.dir of its last run, or on a cluster with flink run -s SAVEPOINT.";

  /** For a run without --fresh. */
  void requireFirst() {
    StreamInsert insert = wired.insert();
    for (SinkCommits sink : insert.usage().exactlyOnceSinks()) {
      if (sink.exist()) {
        throw insert.refusal(
            """
            %s holds rows of this stream, from %s, but this run has no state to go on from.
            %s
            If MySQL's address has changed, name the newest state there with -Dexecution.state-recovery.path.
            If the state is lost, or a rebuild has not finished, %s
            If another script wrote those rows, give this target the option 'sink.name'."""
                .formatted(sink.target().table().name(), insert.origin(), RESUME, Rebuild.ADVICE));
      }
    }
    // A consumer group keeps its offsets when the state is lost, so a total would miss old rows.
    if (insert.usage().startsAtGroupOffsets() && wired.isKeyed()) {
      throw insert.refusal(
          """
          This INSERT would go on from the offsets of its consumer group, with no state, so its totals, windows or joins would count from zero.
          %s
          Or pass --rebuild or --fresh, which read the topic from its beginning, or set another 'scan.startup.mode'."""
              .formatted(RESUME));
    }
    for (Usage.Written table : insert.step().usage().written()) {
      // A 'sink.name' says that the table has other writers. Without bookkeeping, the rows may also
      // be this stream's own.
      boolean named = !StreamInsert.target(table).equals(table.table().name());
      if (computesTotals() && table.commits() != null && !named && isFilled(table)) {
        throw insert.refusal(
            """
            %s gets rows before this stream starts, and the stream would overwrite their totals with its own, which count from zero.
            To count the older rows too, keep them in another MySQL table, and read that in a UNION ALL with the topic.
            If the target has rows already, also %s If the last run had that option too, add --fresh once.
            If the stream must leave them alone, because they have other keys or columns, give this target the option 'sink.name'."""
                .formatted(table.table(), Rebuild.ADVICE));
      }
    }
  }

  /**
   * For --fresh. Rows can stay if the stream has no memory of them, and either does not read their
   * messages again or writes each over itself.
   */
  void requireHarmless() {
    StreamInsert insert = wired.insert();
    Usage usage = insert.usage();
    boolean skipsOldMessages =
        wired.sources().stream()
            .allMatch(
                s -> usage.rereadable(s.getId()).filter(Rereadable::startsAtTheEnd).isPresent());
    boolean overwrites = usage.canRepeat() && !insert.step().plan().hasUpdates();
    if (!wired.isKeyed() && (skipsOldMessages || overwrites)) {
      return;
    }
    for (Usage.Written table : usage.written()) {
      if (hasRows(table)) {
        throw insert.refusal(
            """
            %s has rows, and --fresh would leave it wrong: old rows would stay, and rows that are read again would count twice or from zero.
            Empty the table first, or leave out --fresh and %s
            If the stream now starts behind all that it has written, give the target a new 'sink.name' in place of --fresh."""
                .formatted(table.table(), Rebuild.ADVICE));
      }
    }
    if (!usage.destinations().isEmpty() && usage.storesRows()) {
      insert.say("Starting over. All that is read again is sent to %s again.");
    }
  }

  private boolean computesTotals() {
    return wired.operators().stream()
        .anyMatch(node -> node.getOperatorName().matches("\\w*(Group|Over)Aggregate\\b.*"));
  }

  private boolean isFilled(Usage.Written table) {
    return hasRows(table) || Rebuild.writers(steps, table).anyMatch(Step::isBoundedInsert);
  }

  static boolean hasRows(Usage.Written table) {
    String any = "SELECT 1 FROM %s LIMIT 1".formatted(table.table().sql());
    return table
        .mysql()
        .check(
            connection -> {
              Privilege.require(
                  connection, Table.require(connection, table.table()), Privilege.SELECT);
              return !Sql.query(connection, any, row -> true).isEmpty();
            });
  }
}
