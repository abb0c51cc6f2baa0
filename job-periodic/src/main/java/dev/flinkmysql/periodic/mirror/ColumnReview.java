package dev.flinkmysql.periodic.mirror;

import static dev.flinkmysql.periodic.bookkeeping.ColumnLog.Decision.COPY;
import static dev.flinkmysql.periodic.bookkeeping.ColumnLog.Decision.EXCLUDE;
import static dev.flinkmysql.periodic.bookkeeping.ColumnLog.Decision.UNDECIDED;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.access.Endpoint;
import dev.flinkmysql.periodic.access.Endpoints;
import dev.flinkmysql.periodic.bookkeeping.ColumnLog;
import dev.flinkmysql.periodic.bookkeeping.ColumnLog.Decision;
import dev.flinkmysql.periodic.bookkeeping.ColumnLog.Entry;
import dev.flinkmysql.periodic.schema.Definitions;
import dev.flinkmysql.periodic.schema.Layout;
import dev.flinkmysql.periodic.schema.Selection;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Finds the columns that may hold excluded values under another name. Exclusions go by name, and
 * MySQL keeps no trace of a rename. So such a column is undecided, and its table waits until the
 * user has excluded that column too, or has let it be copied.
 */
public final class ColumnReview {
  private final Mirror mirror;
  private final Selection.Matches matches;
  private final ColumnLog log;

  /** By target: what the log holds, with the results of this review so far laid over it. */
  private final Map<TableName, List<Entry>> current;

  private final Map<TableName, List<Entry>> changed = new LinkedHashMap<>();
  private final List<Layout> guarded = new ArrayList<>();

  /** Whether a name that was copied may now stand for excluded values, also in a view. */
  private boolean nameReused;

  /** Changes nothing. {@code targets} gives the definition of a target that exists. */
  public ColumnReview(
      Mirror mirror,
      Endpoints endpoints,
      Selection.Matches matches,
      Function<TableName, Optional<Table>> targets) {
    this.mirror = mirror;
    this.matches = matches;
    log =
        endpoints
            .target()
            .call(c -> new ColumnLog(c, mirror.servers().target(), mirror.targetDatabase()));
    current = mirror.servers().target().byName();
    current.putAll(log.entries());
    if (current.isEmpty() && !mirror.selection().mayExcludeColumns()) {
      return;
    }
    // What is decided for a table counts for its shadows and for views, so those come after it.
    matches.tables().stream()
        .sorted(
            Comparator.comparing(Definitions::isView)
                .thenComparing(t -> !Definitions.original(t.name()).equals(t.name())))
        .forEach(
            table ->
                review(
                    table,
                    endpoints.source().call(c -> Layout.of(c, table)),
                    targets.apply(mirror.targetOf(table.name()))));
  }

  /** Records the review for the targets that are this job's, since another job has its own. */
  void save(Endpoint session, Predicate<TableName> isOurs) {
    changed.keySet().removeIf(isOurs.negate());
    if (!changed.isEmpty()) {
      log.save(session, changed);
    }
  }

  /** The columns for which the table waits. */
  public List<String> undecided(TableName source) {
    return current.getOrDefault(mirror.targetOf(source), List.of()).stream()
        .filter(entry -> entry.decision() == UNDECIDED && !excludes(source, entry.column()))
        .map(Entry::column)
        .toList();
  }

  void refuseUndecided(TableName source) {
    List<String> columns = undecided(source);
    if (!columns.isEmpty()) {
      throw new Refusal(
          """
          These columns of %s may hold excluded values: %s. A table with an exclusion has changed \
          the names or order of its columns, or they resemble what is excluded from another table.
          Add those that must stay out to source.exclude, and start the job again. To copy them, run:
            %s\
          """
              .formatted(
                  source, Sql.quote(columns), log.approval(mirror.targetOf(source), columns)));
    }
  }

  /** What must still hold when the table is read. MySQL hides which tables a view reads. */
  public List<Layout> assumedFor(Table source) {
    return guarded.stream()
        .filter(layout -> Definitions.isView(source) || layout.table().equals(source.name()))
        .toList();
  }

  private void review(Table source, Layout layout, Optional<Table> target) {
    TableName name = mirror.targetOf(source.name());
    List<Entry> before = current.getOrDefault(name, List.of());
    // With nothing to compare it with, any column that the target lacks may be a renamed one.
    boolean mayBeRenamed =
        target.isPresent()
            && layout.columns().values().stream().anyMatch(c -> excludes(source.name(), c));
    List<Entry> now = new ArrayList<>();
    for (Map.Entry<Integer, String> each : layout.columns().entrySet()) {
      int position = each.getKey();
      String column = each.getValue();
      boolean excluded = excludes(source.name(), column);
      boolean decided;
      if (Definitions.isView(source) && nameReused) {
        decided = false;
      } else if (holdsBack(before)) {
        // After a column is dropped, an excluded one may have taken its name and position.
        decided =
            layout.columns().size() >= before.size()
                && (before.contains(new Entry(position, column, COPY))
                    || before.contains(new Entry(position, column, EXCLUDE)));
        nameReused |= !decided && has(before, column, COPY);
      } else {
        boolean isNew =
            !has(before, column, COPY) && target.flatMap(t -> t.column(column)).isEmpty();
        decided =
            excluded || !isNew || !(mayBeRenamed || resemblesExcluded(source, position, column));
      }
      now.add(new Entry(position, column, !decided ? UNDECIDED : excluded ? EXCLUDE : COPY));
    }
    if (holdsBack(before) || holdsBack(now)) {
      guarded.add(layout);
      current.put(name, now);
      if (!now.equals(before)) {
        changed.put(name, now);
      }
    }
  }

  /**
   * Whether a new column has the name of an excluded one, or stands in a copy of a table with an
   * exclusion where that table has none that is copied.
   */
  private boolean resemblesExcluded(Table source, int position, String column) {
    return matches.visible().stream().anyMatch(t -> mirror.selection().excludes(t.name(), column))
        || log.entries().values().stream().anyMatch(other -> has(other, column, EXCLUDE))
        || current.entrySet().stream()
            .filter(other -> holdsBack(other.getValue()))
            .filter(other -> mayBeCopyOf(source, other.getKey(), other.getValue()))
            .anyMatch(other -> !other.getValue().contains(new Entry(position, column, COPY)));
  }

  /** As the shadow of an online ALTER, or as the same table after it was renamed. */
  private boolean mayBeCopyOf(Table source, TableName otherTarget, List<Entry> other) {
    List<Entry> copied = other.stream().filter(entry -> entry.decision() == COPY).toList();
    return Definitions.original(source.name()).name().equalsIgnoreCase(otherTarget.name())
        || (source.columns().size() == other.size()
            && !copied.isEmpty()
            && copied.stream().allMatch(entry -> source.column(entry.column()).isPresent())
            && matches.tables().stream()
                .noneMatch(
                    t -> mirror.servers().target().isSame(mirror.targetOf(t.name()), otherTarget)));
  }

  private boolean excludes(TableName source, String column) {
    return column.equals(Layout.HIDDEN) || mirror.selection().excludes(source, column);
  }

  private static boolean holdsBack(List<Entry> entries) {
    return entries.stream().anyMatch(entry -> entry.decision() != COPY);
  }

  private static boolean has(List<Entry> entries, String column, Decision decision) {
    return entries.stream()
        .anyMatch(entry -> entry.decision() == decision && entry.column().equalsIgnoreCase(column));
  }
}
