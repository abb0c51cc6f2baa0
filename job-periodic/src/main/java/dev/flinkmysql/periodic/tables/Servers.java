package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.flink.annotation.Internal;

/**
 * The two servers, as they were at the start. Every later connection must reach the same server:
 * another one behind the source's address could have an empty table, and the target would follow.
 */
@Internal
public record Servers(Pinned source, Pinned target, boolean sameServer) implements Serializable {

  /**
   * One server, known by its UUID, since a host has many spellings.
   *
   * @param mysql gives sessions in the server's own time zone
   */
  public record Pinned(MySql mysql, String uuid, boolean ignoresCase) implements Serializable {

    /** In UTC the text of a TIMESTAMP is the same on both servers, and never ambiguous. */
    public MySql utc() {
      return mysql.inUtc();
    }

    public boolean isSame(TableName a, TableName b) {
      return ignoresCase ? a.sql().equalsIgnoreCase(b.sql()) : a.equals(b);
    }

    /** An empty map that finds a table's name as this server does. */
    public <T> Map<TableName, T> byName() {
      return new TreeMap<>(
          Comparator.comparing(
              name -> ignoresCase ? name.sql().toLowerCase(Locale.ROOT) : name.sql()));
    }
  }

  public static Servers pin(MySql source, MySql target) {
    Pinned from =
        pin(
            source,
            "source",
            "If the new server is meant, start the job with --target.foreign-rows overwrite");
    Pinned to = pin(target, "target", "If the new server is meant, start the job again");
    // A cloned server shares its UUID with the original, but only one server shares its locks.
    String lock = UUID.randomUUID().toString();
    boolean same =
        source.check(
            connection -> {
              Sql.execute(connection, "DO GET_LOCK(?, 0)", lock);
              return target
                  .check(
                      c -> Sql.query(c, "SELECT NOT IS_FREE_LOCK(?)", r -> r.getBoolean(1), lock))
                  .get(0);
            });
    return new Servers(from, to, same);
  }

  /** A source table, as the bookkeeping table records it. */
  public String identify(TableName table) {
    return table + " on " + source.uuid();
  }

  public void refuseWritingToSources(Collection<TableName> sources, TableName table) {
    if (sameServer && sources.stream().anyMatch(s -> source.isSame(s, table))) {
      throw new Refusal(
          "%s is both a source and a target.%nName another with --target.table or --target.url."
              .formatted(table));
    }
  }

  private static Pinned pin(MySql mysql, String role, String ifMeant) {
    String uuid = mysql.check(Servers::uuid);
    String address = mysql.toString();
    MySql checked =
        mysql.checking(
            connection -> {
              String now = uuid(connection);
              if (!now.equals(uuid)) {
                throw new Fatal(
                    ("The %s's address %s now leads to another server, %s in place of %s. No row"
                            + " was changed on its account.%n%s. If not, point the address back first.")
                        .formatted(role, address, now, uuid, ifMeant));
              }
            });
    String cases = "SELECT @@lower_case_table_names <> 0";
    return new Pinned(
        checked, uuid, mysql.check(c -> Sql.query(c, cases, row -> row.getBoolean(1))).get(0));
  }

  private static String uuid(Connection connection) throws SQLException {
    return Sql.query(connection, "SELECT @@server_uuid", row -> row.getString(1)).get(0);
  }
}
