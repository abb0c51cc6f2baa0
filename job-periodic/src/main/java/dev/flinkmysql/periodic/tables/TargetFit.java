package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** How a target differs from its source, and the ALTER TABLE that makes it fit. */
@Internal
public final class TargetFit {
  private final TableDdl ddl;
  private final SourceTable source;
  private final Table target;
  private final List<String> problems = new ArrayList<>();

  /** The clauses of {@link #alter}, which converts the values of each changed column. */
  private final List<String> converting = new ArrayList<>();

  /** The clauses of {@link #alterAnew}, which drops each changed column and adds it again. */
  private final List<String> replacing = new ArrayList<>();

  private final List<Column> oldColumns = new ArrayList<>();
  private final List<Column> newColumns = new ArrayList<>();
  private final List<Column> added = new ArrayList<>();
  private final Map<String, String> newNames = new HashMap<>();
  private boolean losesValues;
  private boolean dropsUsersColumn;

  /**
   * Compares the source that {@code ddl} describes with its target.
   *
   * @param former the names of the columns that were mirrored until now, in their order
   * @param unwanted the target's columns that hold values which are now excluded
   * @param own the definition of a target that the job created, which must follow its source in
   *     every detail. It is null for any other target.
   * @param generatesKeys whether the target's server gives every table without a primary key one
   */
  public TargetFit(
      TableDdl ddl,
      Table target,
      List<String> former,
      List<Column> unwanted,
      @Nullable TableDdl own,
      boolean generatesKeys) {
    this.ddl = ddl;
    this.source = ddl.table();
    this.target = target;
    List<Column> unmatched = new ArrayList<>(target.columns());
    source.columns().forEach(column -> target.column(column.name()).ifPresent(unmatched::remove));
    for (int i = 0; i < source.columns().size(); i++) {
      compareColumn(i, former, unmatched, own);
    }
    boolean keepsGeneratedKey =
        generatesKeys && source.key() == null && unmatched.removeIf(TargetFit::isGeneratedKey);
    for (Column column : unmatched) {
      if (unwanted.contains(column)) {
        drop(column, "it still has the excluded column " + column.sql());
      } else if (former.stream().anyMatch(column.name()::equalsIgnoreCase)
          && source.whole().column(column.name()).isEmpty()) {
        drop(column, "its column " + column.sql() + " is gone from the source");
      } else if (isGeneratedKey(column) && source.key() != null) {
        drop(column, "it has the generated key " + column.sql());
      } else if (column.required()) {
        problems.add("its own column " + column.sql() + " has no default");
        // These values are the user's, so the job prints this statement and never runs it.
        converting.add("DROP " + column.sql());
        dropsUsersColumn = true;
      }
    }
    if (!keepsGeneratedKey) {
      compareKeys(own != null, former, generatesKeys);
    }
  }

  /** Notes that the target is in plain text, and must not be. */
  public void encrypt() {
    problems.add(
        "it is not encrypted like its source, which only --target.plain-text allow accepts");
    addClause("ENCRYPTION = 'Y'");
  }

  /** Whether the target would reject, change, misplace or wrongly keep a value. */
  public boolean unfit() {
    return !problems.isEmpty();
  }

  /** Whether there is something to alter, and all of it concerns mirrored columns. */
  public boolean canFollow() {
    return !converting.isEmpty() && !dropsUsersColumn;
  }

  /** Whether {@link #alter} could drop, round or misplace a value that no round writes again. */
  public boolean losesValues() {
    return losesValues;
  }

  public String explain() {
    return "%s cannot mirror %s: %s."
        .formatted(target.name(), source.name(), String.join("; ", problems));
  }

  /** The statement that converts the values of each changed column. */
  public String alter() {
    List<String> clauses = new ArrayList<>(converting);
    addIndexes(clauses, added, index -> false);
    return statement(clauses);
  }

  /**
   * The statement that drops each changed column with its indexes, and adds it again. The next
   * round fills it. An index on an expression may use any column, so it is dropped too.
   */
  public String alterAnew() {
    List<String> clauses = new ArrayList<>(replacing);
    Predicate<Index> dropped = index -> index.columns().contains("") || isOn(index, oldColumns);
    target.indexes().stream()
        .filter(dropped)
        .forEach(index -> clauses.add("DROP KEY " + Sql.quote(index.name())));
    TableKey key = source.key();
    boolean losesKey = target.primaryKey().filter(dropped).isPresent();
    if (losesKey) {
      clauses.removeIf(clause -> clause.matches("(?s)(DROP|ADD) PRIMARY KEY.*"));
      if (key != null) {
        clauses.add("ADD PRIMARY KEY " + key.index().partsSql());
      }
    }
    addIndexes(clauses, newColumns, dropped);
    return statement(clauses);
  }

  private void compareColumn(
      int i, List<String> former, List<Column> unmatched, @Nullable TableDdl own) {
    Column column = source.columns().get(i);
    String place = i == 0 ? " FIRST" : " AFTER " + source.columns().get(i - 1).sql();
    String add = "ADD " + ddl.column(column) + place;
    Column other = target.column(column.name()).orElse(null);
    if (other == null) {
      problems.add("it lacks the column " + column.sql());
      // MySQL keeps no trace of a rename. A wrong guess only gives the next round more to write.
      other =
          unmatched.stream()
              .filter(c -> i < former.size() && c.name().equalsIgnoreCase(former.get(i)))
              .filter(c -> source.whole().column(c.name()).isEmpty())
              .filter(c -> ColumnFit.sortsAlike(column, c))
              .findFirst()
              .orElse(null);
      if (other == null) {
        converting.add(add);
        replacing.add(add);
        added.add(column);
        newColumns.add(column);
        return;
      }
      unmatched.remove(other);
      newNames.put(other.name(), column.name());
    } else if (source.inKey(column) && !ColumnFit.sortsAlike(column, other)) {
      problems.add("its key column " + TableDdl.bare(other) + " differs in type or collation");
    } else if (!ColumnFit.holds(other, column)) {
      problems.add("its column " + TableDdl.bare(other) + " could change or reject values");
    } else if (own == null || spelledAlike(column, own, other)) {
      return;
    }
    losesValues |=
        !other.name().equalsIgnoreCase(column.name()) || !ColumnFit.holdsValues(column, other);
    converting.add(
        (other.name().equals(column.name()) ? "MODIFY " : "CHANGE " + other.sql() + " ")
            + ddl.column(column));
    replacing.add("DROP " + other.sql() + ", " + add);
    oldColumns.add(other);
    newColumns.add(column);
  }

  private boolean spelledAlike(Column column, TableDdl own, Column other) {
    return ddl.lines().isEmpty()
        ? TableDdl.withVisibility(column).equals(TableDdl.withVisibility(other))
        : ddl.column(column).equals(own.column(other));
  }

  private void drop(Column column, String problem) {
    problems.add(problem);
    addClause("DROP " + column.sql());
    oldColumns.add(column);
    losesValues = true;
  }

  /** An upsert finds its row by the primary key first, so that must be the source's key. */
  private void compareKeys(boolean own, List<String> former, boolean generatesKeys) {
    TableKey key = source.key();
    Index primary = target.primaryKey().orElse(null);
    if (key == null) {
      if (own && primary != null && former.containsAll(primary.columns())) {
        problems.add("it has a primary key, and the source has none");
        addClause("DROP PRIMARY KEY");
        if (generatesKeys) {
          addClause("ADD my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY");
        }
      }
      return;
    }
    String wanted = key.index().partsSql();
    Index first =
        primary != null || target.uniqueKeys().size() != 1 ? primary : target.uniqueKeys().get(0);
    if (first != null && partsOnceRenamed(first).equalsIgnoreCase(wanted)) {
      return;
    }
    if (primary == null) {
      problems.add("it lacks the key " + wanted);
    } else {
      problems.add("its primary key is " + primary.partsSql() + ", not " + wanted);
      addClause("DROP PRIMARY KEY");
    }
    addClause("ADD PRIMARY KEY " + wanted);
  }

  private String partsOnceRenamed(Index index) {
    List<Index.Part> parts =
        index.parts().stream()
            .map(p -> new Index.Part(newNames.getOrDefault(p.column(), p.column()), p.prefix()))
            .toList();
    return new Index(index.name(), true, index.type(), true, parts).partsSql();
  }

  /** Adds the source's indexes on these columns, unless an index that stays has the same name. */
  private void addIndexes(List<String> clauses, List<Column> columns, Predicate<Index> dropped) {
    ddl.indexes(
            index ->
                isOn(index, columns)
                    && target.indexes().stream()
                        .noneMatch(
                            t -> t.name().equalsIgnoreCase(index.name()) && !dropped.test(t)))
        .forEach(index -> clauses.add("ADD " + index));
  }

  private static boolean isGeneratedKey(Column column) {
    return column.name().equals("my_row_id") && column.autoIncrement();
  }

  private static boolean isOn(Index index, List<Column> columns) {
    return columns.stream().anyMatch(column -> index.columns().contains(column.name()));
  }

  private void addClause(String clause) {
    converting.add(clause);
    replacing.add(clause);
  }

  private String statement(List<String> clauses) {
    return "ALTER TABLE " + target.name().sql() + " " + String.join(", ", clauses);
  }
}
