package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.rounds.RoundLog.Entry;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Servers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether the job may write to a target and delete from it. The job owns a target that it
 * created, which it recognizes by the table's comment. It also owns a target that it found empty,
 * which it recognizes by the table's time of creation.
 *
 * @param source what fills the target, as the bookkeeping table records it
 * @param entry the target's row in the bookkeeping table, or null if it has none
 * @param found the target as it is now, or null if it does not exist
 */
@Internal
public record Ownership(
    Servers servers,
    TableName target,
    String source,
    ForeignRows choice,
    @Nullable Entry entry,
    @Nullable TargetState found) {

  /** MySQL checks a statement's privilege before it looks for the table. */
  private static final List<String> PROBES =
      List.of(
          "SELECT * FROM %s",
          "INSERT INTO %s () VALUES ()",
          "UPDATE %s SET c = 0",
          "DELETE FROM %s",
          "CREATE TABLE %s (c INT)");

  /** Whether this source has filled the target before. */
  public boolean known() {
    return entry != null
        && (servers.source().ignoresCase()
            ? entry.source().equalsIgnoreCase(source)
            : entry.source().equals(source));
  }

  /** Whether the user made the target, and this source has filled it. */
  public boolean adopted() {
    return entry != null && known() && entry.ownership().equals("adopted");
  }

  /**
   * Refuses a target that the job must not write to, or cannot create. Changes nothing.
   *
   * @param onlyAltered says whether a target with a new time of creation is still the same table
   */
  public void check(Connection connection, BooleanSupplier onlyAltered) throws SQLException {
    TargetState state = found;
    if (state == null) {
      requirePrivileges(connection, target);
      return;
    }
    Refusal.Causes causes = Refusal.collect();
    causes.check(state.table()::requireInnoDb);
    causes.check(() -> requirePrivileges(connection, target));
    boolean same = entry != null && isSameTable(entry, state, onlyAltered);
    causes.check(
        () -> Triggers.refuse(connection, state, /* firstUse= */ !state.marked() && !same));
    boolean wasOwned = entry != null && !entry.ownership().equals("shared");
    boolean owned = wasOwned && same;
    if (choice == ForeignRows.REFUSE && entry != null && owned && !known()) {
      causes.add(notOurs("belongs to another source, " + entry.source()));
    } else if (choice == ForeignRows.REFUSE && !owned && hasRows(connection)) {
      causes.add(
          notOurs(
              "holds rows that this job does not own"
                  + (wasOwned ? ", as it was altered or replaced since its last round" : "")));
    }
    causes.throwIfAny();
  }

  /** Refuses an account that could not read and write the table, or create it if it is missing. */
  static void requirePrivileges(Connection connection, TableName name) throws SQLException {
    Optional<Table> table = Table.find(connection, name);
    if (table.isPresent()) {
      Privilege.require(connection, table.get(), Privilege.values());
      return;
    }
    Set<String> missing = new LinkedHashSet<>();
    for (String probe : PROBES) {
      if (Definitions.isDenied(connection, probe.formatted(name.sql()))) {
        missing.add(probe.substring(0, probe.indexOf(' ')));
      }
    }
    if (!missing.isEmpty()) {
      // Only a GRANT with CREATE may name a table that does not exist.
      missing.add("CREATE");
      throw Privilege.lacking(connection, String.join(", ", missing), name.sql());
    }
  }

  /** The definition is what follows the name in CREATE TABLE. */
  public TargetState createIfMissing(Connection connection, String definition) throws SQLException {
    if (found != null) {
      return found;
    }
    Privilege.createIfMissing(
        connection, target, definition + " COMMENT '" + TargetState.MARK + "'");
    return TargetState.find(connection, servers.target(), target)
        .orElseThrow(() -> new Refusal(target + " was dropped as soon as it was created."));
  }

  /**
   * Records that this source fills the target.
   *
   * @param columns those that it mirrors from now on
   * @param awaitsAlter whether the user is asked to alter it, which will renew its time of creation
   */
  public void claim(
      Connection connection, RoundLog log, TargetState state, String columns, boolean awaitsAlter)
      throws SQLException {
    String ownership =
        choice == ForeignRows.KEEP ? "shared" : state.marked() ? "created" : "adopted";
    String createdAt = awaitsAlter ? null : state.createdAt();
    log.save(
        connection,
        entry == null ? target.name() : entry.name(),
        new Entry(target.name(), source, ownership, createdAt, columns, false));
  }

  private static boolean isSameTable(Entry entry, TargetState state, BooleanSupplier onlyAltered) {
    return switch (entry.ownership()) {
      case "created" -> state.marked();
      case "adopted" ->
          entry.createdAt() == null
              || entry.createdAt().equals(state.createdAt())
              || onlyAltered.getAsBoolean();
      default -> state.createdAt().equals(entry.createdAt());
    };
  }

  /** An account without SELECT is already refused for that, so it gets no second cause here. */
  private boolean hasRows(Connection connection) throws SQLException {
    String anyRow = "SELECT 1 FROM " + target.sql() + " LIMIT 1";
    return !Definitions.isDenied(connection, anyRow)
        && !Sql.query(connection, anyRow, row -> 1).isEmpty();
  }

  private String notOurs(String why) {
    return """
        %s %s. Choose another target, or pass one of:
          --target.foreign-rows overwrite   rows that the source lacks are deleted
          --target.foreign-rows keep        nothing is ever deleted\
        """
        .formatted(target, why);
  }
}
