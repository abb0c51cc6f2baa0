package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.rounds.Ownership;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.TargetState;
import dev.flinkmysql.periodic.tables.Alteration;
import dev.flinkmysql.periodic.tables.ColumnFit;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.PlainText;
import dev.flinkmysql.periodic.tables.Selection;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TableDdl;
import dev.flinkmysql.periodic.tables.TargetFit;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Checks whether the job may write to one target and whether that fits its source. It then creates
 * or alters the target.
 *
 * @param target the session that holds the target's lock
 * @param encrypted whether the target must be encrypted, as its source is
 * @param former the columns that were mirrored until now, or empty if that is not known
 */
record TargetCheck(
    Mirror mirror,
    Endpoints endpoints,
    Endpoint target,
    SourceTable source,
    boolean encrypted,
    Ownership ownership,
    String former) {
  private static final int SAMPLE_ROWS = 100;

  /**
   * Refuses with all that is wrong, and changes nothing. A target that was mirrored before and no
   * longer fits does not prevent a start: it is altered, or it waits.
   */
  void refuse(boolean beforeStart) {
    Refusal.Causes causes = Refusal.collect();
    TargetState state = ownership.found();
    if (source.key() == null && !mirror.deletes()) {
      causes.add(
          "%s has no key, so its target is replaced as a whole, which target.foreign-rows keep forbids. Exclude it, or mirror it in a job of its own."
              .formatted(source.name()));
    }
    if (source.key() == null && encrypted && mirror.plainText() == PlainText.REFUSE) {
      causes.add(
          "%s has no key and may hold encrypted rows. They would pass through a temporary table, which MySQL cannot encrypt. Give it a key, exclude it, or pass --target.plain-text temporary."
              .formatted(source.name()));
    }
    if (source.key() == null) {
      causes.check(
          () ->
              target.run(c -> Privilege.requireTemporaryTables(c, ownership.target().database())));
    }
    causes.check(this::refuseHiddenColumns);
    if (state != null && hasPrefixAndFurtherKey(state.table())) {
      causes.add(
          "%s has a key on a prefix, and a further unique key. Make the further one a plain index."
              .formatted(ownership.target()));
    }
    if (state == null && !beforeStart && ownership.adopted()) {
      // If the job created it, it would lack the user's columns and keys, and occupy the name.
      causes.add(
          "It was dropped or renamed. Put it back, or start the job again to have it created.");
    } else {
      causes.check(() -> target.run(c -> ownership.check(c, this::wasOnlyAltered)));
    }
    if (state != null && beforeStart && !state.marked() && !ownership.known()) {
      causes.check(
          () -> requireFit(compare(ddl(), state), "Choose a new table as the target, or run:"));
    }
    causes.throwIfAny();
  }

  /** A column that the account may no longer see must not be mistaken for a dropped one. */
  private void refuseHiddenColumns() {
    for (String name : SourceTable.namesIn(former)) {
      if (source.whole().column(name).isEmpty()
          && !mirror.selection().excludes(source.name(), name)) {
        endpoints
            .source()
            .run(
                c -> {
                  if (Selection.has(c, source.whole(), name)) {
                    throw Privilege.lacking(
                        c, "SELECT (" + Sql.quote(name) + ")", source.name().sql());
                  }
                });
      }
    }
  }

  private static boolean hasPrefixAndFurtherKey(Table table) {
    return table.uniqueKeys().size() > 1
        && table.uniqueKeys().get(0).parts().stream().anyMatch(part -> part.prefix() > 0);
  }

  /** Creates the target if it is missing, and records whose it is. */
  void claim(RoundLog log) {
    TableDdl ddl = ddl();
    TargetState state = createIfMissing(ddl);
    record(log, state, compare(ddl, state));
  }

  /**
   * Does what {@link #claim} does, and alters a target that the job created. Refuses a target that
   * still does not fit its source.
   */
  TargetState follow(RoundLog log) {
    TableDdl ddl = ddl();
    TargetState state = createIfMissing(ddl);
    TargetFit fit = compare(ddl, state);
    String why = "Run:";
    if (state.marked() && fit.canFollow() && (mirror.deletes() || !fit.losesValues())) {
      TargetFit before = fit;
      Optional<String> failure =
          target.check(c -> Alteration.run(c, ownership.target(), before, !mirror.deletes()));
      why = failure.map(reason -> "The job could not alter it: " + reason).orElse(why);
      state =
          target
              .call(c -> TargetState.find(c, mirror.servers().target(), ownership.target()))
              .orElseThrow(() -> new Refusal("It was dropped."));
      fit = compare(ddl, state);
    }
    record(log, state, fit);
    requireFit(fit, why);
    return state;
  }

  private TableDdl ddl() {
    return endpoints.source().check(c -> TableDdl.read(c, source));
  }

  private TargetState createIfMissing(TableDdl ddl) {
    String definition = ddl.create() + (encrypted ? " ENCRYPTION = 'Y'" : "");
    try {
      return target.check(c -> ownership.createIfMissing(c, definition));
    } catch (Refusal e) {
      String advice =
          "%s%n%s must be encrypted like its source, for which its server needs a keyring. To accept plain text instead, pass --target.plain-text allow.";
      throw encrypted ? new Refusal(advice.formatted(e.getMessage(), ownership.target())) : e;
    }
  }

  private void record(RoundLog log, TargetState state, TargetFit fit) {
    target.run(
        c -> ownership.claim(c, log, state, fit.unfit() ? former : source.record(), fit.unfit()));
  }

  private static void requireFit(TargetFit fit, String wayOn) {
    if (fit.unfit()) {
      throw new Refusal("%s%n%s%n  %s;".formatted(fit.explain(), wayOn, fit.alter()));
    }
  }

  private TargetFit compare(TableDdl ddl, TargetState state) {
    Table table = state.table();
    List<String> formerNames = SourceTable.namesIn(former);
    return target.check(
        connection -> {
          List<Column> unwanted = new ArrayList<>();
          for (Column column : table.columns()) {
            // The user's table may keep the column, as long as it holds nothing that we put there.
            boolean mayBeOurs =
                former.isEmpty() || formerNames.stream().anyMatch(column.name()::equalsIgnoreCase);
            String values =
                "SELECT 1 FROM %s WHERE %s IS NOT NULL LIMIT 1"
                    .formatted(table.name().sql(), column.sql());
            if (mirror.selection().excludes(source.name(), column.name())
                && mayBeOurs
                && (state.marked() || !Sql.query(connection, values, r -> 1).isEmpty())) {
              unwanted.add(column);
            }
          }
          TableDdl own = state.marked() ? TableDdl.read(connection, SourceTable.all(table)) : null;
          String generates = "SHOW VARIABLES LIKE 'sql_generate_invisible_primary_key'";
          boolean generatesKeys =
              Sql.query(connection, generates, r -> r.getString(2)).contains("ON");
          TargetFit fit = new TargetFit(ddl, table, formerNames, unwanted, own, generatesKeys);
          if (encrypted && !state.encrypted()) {
            fit.encrypt();
          }
          return fit;
        });
  }

  /**
   * MySQL gives an altered table a new time of creation, so it looks like another table that has
   * taken its name. The target counts as only altered if its source has just been altered too, or
   * if most of its first rows are equal to rows of the source.
   */
  private boolean wasOnlyAltered() {
    TargetState state = ownership.found();
    if (state == null || !ownership.known()) {
      return false;
    }
    if (!former.isEmpty() && !former.equals(source.record())) {
      return true;
    }
    Table table = state.table();
    List<Column> shared =
        source.columns().stream()
            .filter(
                c -> table.column(c.name()).filter(other -> ColumnFit.holds(other, c)).isPresent())
            .toList();
    TableKey key = source.key();
    if (shared.isEmpty() || (key != null && !shared.containsAll(key.columns()))) {
      return false;
    }
    String hash = RowHash.of(shared);
    String firstRows =
        "SELECT %s, %s AS `(hash)` FROM %s LIMIT %s"
            .formatted(key == null ? "NULL" : key.select(), hash, table.name().sql(), SAMPLE_ROWS);
    List<Key> keys = new ArrayList<>();
    FunctionWithException<ResultSet, String, SQLException> keyAndHash =
        row -> {
          if (key != null) {
            keys.add(key.read(row));
          }
          return "'" + row.getString("(hash)") + "'";
        };
    Set<String> hashes =
        Set.copyOf(endpoints.target().check(c -> Sql.query(c, firstRows, keyAndHash)));
    if (hashes.isEmpty()) {
      return true;
    }
    String inSource =
        "SELECT COUNT(DISTINCT %s) FROM %s WHERE %s AND %1$s IN (%s)"
            .formatted(
                hash,
                source.from(),
                key == null ? "TRUE" : key.among(keys),
                String.join(",", hashes));
    long equal =
        source.endpoint(endpoints).check(c -> Sql.query(c, inSource, r -> r.getLong(1))).get(0);
    return 2 * equal > hashes.size();
  }
}
