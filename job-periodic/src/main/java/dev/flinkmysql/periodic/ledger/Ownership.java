package dev.flinkmysql.periodic.ledger;

import static dev.flinkmysql.common.mysql.Privilege.DELETE;
import static dev.flinkmysql.common.mysql.Privilege.INSERT;
import static dev.flinkmysql.common.mysql.Privilege.SELECT;
import static dev.flinkmysql.common.mysql.Privilege.UPDATE;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.ReadableConfig;

/**
 * Decides, before the job starts, whether it may write to and delete from its targets. It owns a
 * target that it created or found empty.
 */
public final class Ownership {
  /**
   * Tells a table that the job created from another that has since taken its name. An adopted table
   * is known by its time of creation instead, which MySQL also renews at each ALTER.
   */
  private static final String MARK = "Kept by a periodic Flink job: see " + Ledger.TABLE;

  private final Connection connection;
  private final Ledger ledger;
  private final ForeignRows choice;

  private record Entry(String source, String ownership, boolean sameCreation) {}

  private Ownership(Connection connection, Ledger ledger, ForeignRows choice) {
    this.connection = connection;
    this.ledger = ledger;
    this.choice = choice;
  }

  /** Refuses while another instance runs. The connection holds the targets' locks from here on. */
  public static Ownership open(
      Connection connection, Ledger ledger, ForeignRows choice, ReadableConfig flink)
      throws SQLException {
    // The wait is for the server to notice that a killed job's connection has closed.
    Optional<String> conflict = TargetLock.take(connection, ledger, 2);
    if (conflict.isPresent() && !mayBeThisJob(flink)) {
      throw new Refusal(conflict.get());
    }
    Table table = Privilege.createIfMissing(connection, ledger.name(), Ledger.DEFINITION);
    Privilege.require(connection, table, SELECT, INSERT, UPDATE, DELETE);
    return new Ownership(connection, ledger, choice);
  }

  /** Refuses an existing target that the job must not write to. Changes nothing. */
  public void check(Table target, String source) throws SQLException {
    TableName name = target.name();
    target.requireInnoDb();
    Privilege.require(connection, target, SELECT, INSERT, UPDATE, DELETE);
    boolean marked = isMarked(name);
    Optional<Entry> recorded = entry(name);
    Optional<Entry> entry =
        recorded.filter(e -> e.ownership().equals("created") ? marked : e.sameCreation());
    SideEffects.refuse(connection, name, /* firstUse= */ !marked && entry.isEmpty());
    if (choice != ForeignRows.REFUSE) {
      return;
    }
    Optional<String> owner = entry.filter(e -> !e.ownership().equals("shared")).map(Entry::source);
    if (owner.isPresent() && !owner.get().equals(source)) {
      throw notOurs(name + " belongs to another source, " + owner.get());
    }
    if (owner.isEmpty() && hasRows(name)) {
      throw notOurs(
          name
              + " holds rows that this job does not own"
              + (recorded.equals(entry)
                  ? ""
                  : ", as it was altered or replaced since the last start"));
    }
  }

  /**
   * Creates the target if it is missing, and records whose it is.
   *
   * @param definition what follows the name in CREATE TABLE
   */
  public Table claim(TableName name, String definition, String source) throws SQLException {
    Table target =
        Privilege.createIfMissing(connection, name, definition + " COMMENT '" + MARK + "'");
    Privilege.require(connection, target, SELECT, INSERT, UPDATE, DELETE);
    String ownership = isMarked(name) ? "created" : "adopted";
    Sql.execute(
        connection,
        "INSERT INTO "
            + ledger.name().sql()
            + " (target_table, source, ownership, table_created_at) VALUES (?, ?, ?, ?) AS new"
            + " ON DUPLICATE KEY UPDATE source = new.source, ownership = new.ownership,"
            + " table_created_at = new.table_created_at",
        name.name(),
        source,
        choice == ForeignRows.KEEP ? "shared" : ownership,
        describe(name, "create_time"));
    return target;
  }

  /**
   * In application mode, a new JobManager runs main again while it recovers the job. A true second
   * instance then fails at its first round, which needs the lock.
   */
  private static boolean mayBeThisJob(ReadableConfig flink) {
    return "embedded".equals(flink.get(DeploymentOptions.TARGET))
        && !flink.get(HighAvailabilityOptions.HA_MODE).equalsIgnoreCase("none");
  }

  private Optional<Entry> entry(TableName name) throws SQLException {
    return Sql.query(
            connection,
            "SELECT source, ownership, table_created_at = ? FROM "
                + ledger.name().sql()
                + " WHERE target_table = ?",
            row -> new Entry(row.getString(1), row.getString(2), row.getBoolean(3)),
            describe(name, "create_time"),
            name.name())
        .stream()
        .findFirst();
  }

  private boolean isMarked(TableName name) throws SQLException {
    return describe(name, "table_comment").equals(MARK);
  }

  private String describe(TableName name, String property) throws SQLException {
    return Sql.query(
            connection,
            "SELECT CAST("
                + property
                + " AS CHAR) FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
            row -> row.getString(1),
            name.database(),
            name.name())
        .get(0);
  }

  private boolean hasRows(TableName name) throws SQLException {
    return !Sql.query(connection, "SELECT 1 FROM " + name.sql() + " LIMIT 1", row -> 1).isEmpty();
  }

  private static Refusal notOurs(String why) {
    return new Refusal(
        """
        %s. Choose another target, or pass one of:
          --target.foreign-rows overwrite   rows that the source lacks are deleted
          --target.foreign-rows keep        nothing is ever deleted\
        """
            .formatted(why));
  }
}
