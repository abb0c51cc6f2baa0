package dev.flinkmysql.periodic.mirror;

import static dev.flinkmysql.periodic.rounds.ColumnLog.Decision.COPY;
import static dev.flinkmysql.periodic.rounds.ColumnLog.Decision.EXCLUDE;
import static dev.flinkmysql.periodic.rounds.ColumnLog.Decision.UNDECIDED;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.rounds.ColumnLog;
import dev.flinkmysql.periodic.rounds.ColumnLog.Decision;
import dev.flinkmysql.periodic.rounds.ColumnLog.Entry;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.Layout;
import dev.flinkmysql.periodic.tables.Selection;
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
 *
 * <p>A table is <em>guarded</em> while it has a column that is excluded or undecided. There are
 * three rules:
 *
 * <ol>
 *   <li>In a guarded table, a column is undecided unless it has kept its name and position.
 *   <li>In any other table, a new column is undecided if it could come from a guarded table.
 *   <li>When a column of a guarded table loses its name or position, all columns of all views are
 *       undecided. A view finds its columns by name, and MySQL hides which tables it reads.
 * </ol>
 */
final class ColumnReview {
  private final Mirror mirror;
  private final Selection.Matches matches;
  private final ColumnLog log;

  /**
   * The entries of each target: from the log, or from this review once it has reached the table.
   */
  private final Map<TableName, List<Entry>> current;

  private final Map<TableName, List<Entry>> changed = new LinkedHashMap<>();
  private final List<Layout> guarded = new ArrayList<>();
  private boolean guardedColumnHasMoved;

  /**
   * Reviews all selected tables, and changes nothing.
   *
   * @param copiedSoFar gives the names of the columns that earlier rounds have copied to a target
   */
  ColumnReview(
      Mirror mirror,
      Endpoints endpoints,
      Selection.Matches matches,
      Function<TableName, List<String>> copiedSoFar) {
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
    // Rules 2 and 3 use what was found in other tables, so originals come before their copies.
    List<Table> tables = new ArrayList<>(matches.tables());
    tables.sort(
        Comparator.comparing(Definitions::isView)
            .thenComparing(table -> !isGuarded(entriesOf(table.name())))
            .thenComparing(table -> Definitions.isShadow(table.name())));
    for (Table table : tables) {
      Layout layout = endpoints.source().call(c -> Layout.of(c, table));
      review(table, layout, copiedSoFar.apply(mirror.targetOf(table.name())));
    }
  }

  /** Records the review, but not for a target that another job writes to and reviews itself. */
  void save(Endpoint session, Predicate<TableName> isOurs) {
    changed.keySet().removeIf(isOurs.negate());
    if (!changed.isEmpty()) {
      log.save(session, changed);
    }
  }

  /** The columns for which the table waits. */
  List<String> undecided(TableName source) {
    return entriesOf(source).stream()
        .filter(entry -> entry.decision() == UNDECIDED && !excludes(source, entry.column()))
        .map(Entry::column)
        .toList();
  }

  /** Why the table waits, if it has an undecided column. */
  Optional<String> reasonToWait(TableName source) {
    List<String> columns = undecided(source);
    String reason =
        """
        These columns of %s may hold excluded values: %s. Either a table with an exclusion has \
        changed the names or order of its columns, or these columns look like ones that are \
        excluded from another table.
        Add those that must stay out to source.exclude, and start the job again. To copy them, run:
          %s\
        """;
    return columns.isEmpty()
        ? Optional.empty()
        : Optional.of(
            reason.formatted(
                source, Sql.quote(columns), log.approval(mirror.targetOf(source), columns)));
  }

  /** The layouts that must be unchanged when the table is read. A view may read any table. */
  List<Layout> assumedFor(Table source) {
    return guarded.stream()
        .filter(layout -> Definitions.isView(source) || layout.table().equals(source.name()))
        .toList();
  }

  private void review(Table source, Layout layout, List<String> copiedSoFar) {
    List<Entry> before = entriesOf(source.name());
    List<Entry> now = new ArrayList<>();
    for (Map.Entry<Integer, String> each : layout.columns().entrySet()) {
      int position = each.getKey();
      String column = each.getValue();
      boolean undecided;
      if (Definitions.isView(source) && guardedColumnHasMoved) {
        undecided = true;
      } else if (isGuarded(before)) {
        undecided = !keepsItsDecision(layout, position, column, before);
      } else if (excludes(source.name(), column)
          || has(before, column, COPY)
          || copiedSoFar.stream().anyMatch(column::equalsIgnoreCase)) {
        undecided = false;
      } else {
        // If a table has gained both an exclusion and a column, that column may be a renamed one.
        undecided =
            (!copiedSoFar.isEmpty() && hasExcludedColumn(layout))
                || mayComeFromAGuardedTable(source, position, column);
      }
      Decision otherwise = excludes(source.name(), column) ? EXCLUDE : COPY;
      now.add(new Entry(position, column, undecided ? UNDECIDED : otherwise));
    }
    if (isGuarded(before)) {
      guardedColumnHasMoved |=
          before.stream().anyMatch(e -> !e.column().equals(layout.columns().get(e.position())));
    }
    if (isGuarded(before) || isGuarded(now)) {
      TableName target = mirror.targetOf(source.name());
      guarded.add(layout);
      current.put(target, now);
      if (!now.equals(before)) {
        changed.put(target, now);
      }
    }
  }

  private boolean keepsItsDecision(Layout layout, int position, String column, List<Entry> before) {
    if (layout.columns().size() < before.size()) {
      // An excluded column may have taken the name and position of one that was dropped.
      return false;
    }
    if (before.contains(new Entry(position, column, EXCLUDE))) {
      // Taking a column out of source.exclude lets it be copied. But if its name is still there for
      // another table, the exclusion may only have followed this table through a rename.
      return excludes(layout.table(), column)
          || !mirror.selection().excludesFromAnyTable(column, matches);
    }
    return before.contains(new Entry(position, column, COPY));
  }

  private boolean mayComeFromAGuardedTable(Table source, int position, String column) {
    if (mirror.selection().excludesFromAnyTable(column, matches)
        || log.entries().values().stream().anyMatch(other -> has(other, column, EXCLUDE))) {
      return true;
    }
    String original = Definitions.original(source.name()).name();
    for (Map.Entry<TableName, List<Entry>> other : current.entrySet()) {
      List<Entry> entries = other.getValue();
      if (isGuarded(entries) && !entries.contains(new Entry(position, column, COPY))) {
        boolean isItsShadow = original.equalsIgnoreCase(other.getKey().name());
        boolean isCopyWhileItWaits = has(entries, column, UNDECIDED) && hasAll(source, entries);
        if (isItsShadow || isCopyWhileItWaits || mayBeRenamed(other.getKey(), entries, source)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Whether a guarded table is gone, and the new one has all that it copied and not much more. */
  private boolean mayBeRenamed(TableName target, List<Entry> entries, Table newTable) {
    List<Entry> copied = entries.stream().filter(entry -> entry.decision() == COPY).toList();
    return !copied.isEmpty()
        && hasAll(newTable, copied)
        && newTable.columns().size() <= entries.size() + copied.size()
        && matches.tables().stream()
            .noneMatch(t -> mirror.servers().target().isSame(mirror.targetOf(t.name()), target));
  }

  private List<Entry> entriesOf(TableName source) {
    return current.getOrDefault(mirror.targetOf(source), List.of());
  }

  private boolean hasExcludedColumn(Layout layout) {
    return layout.columns().values().stream().anyMatch(column -> excludes(layout.table(), column));
  }

  private boolean excludes(TableName source, String column) {
    return column.equals(Layout.HIDDEN) || mirror.selection().excludes(source, column);
  }

  private static boolean isGuarded(List<Entry> entries) {
    return entries.stream().anyMatch(entry -> entry.decision() != COPY);
  }

  private static boolean has(List<Entry> entries, String column, Decision decision) {
    return entries.stream()
        .anyMatch(entry -> entry.decision() == decision && entry.column().equalsIgnoreCase(column));
  }

  private static boolean hasAll(Table table, List<Entry> entries) {
    return entries.stream()
        .filter(entry -> entry.decision() != EXCLUDE && !entry.column().equals(Layout.HIDDEN))
        .allMatch(entry -> table.column(entry.column()).isPresent());
  }
}
