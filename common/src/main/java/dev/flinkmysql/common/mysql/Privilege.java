package dev.flinkmysql.common.mysql;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Refusal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Table privileges. They are tested by asking MySQL to prepare a statement, because roles and
 * wildcards make the grant tables hard to read.
 */
@Internal
public enum Privilege {
  SELECT("SELECT * FROM %s"),
  INSERT("INSERT INTO %s () VALUES ()"),
  UPDATE("UPDATE %s SET %s = DEFAULT"),
  DELETE("DELETE FROM %s");

  private final String probe;

  Privilege(String probe) {
    this.probe = probe;
  }

  /** Refuses with the GRANT for whatever is missing. */
  public static void require(Connection connection, Table table, Privilege... needed)
      throws SQLException {
    List<String> missing = new ArrayList<>();
    for (Privilege privilege : needed) {
      try {
        prepare(
            connection,
            privilege.probe.formatted(table.name().sql(), table.columns().get(0).sql()));
      } catch (SQLException e) {
        if (!isDenied(e)) {
          throw e;
        }
        missing.add(privilege.name());
      }
    }
    if (!missing.isEmpty()) {
      throw lacking(connection, String.join(", ", missing), table.name().sql());
    }
  }

  /**
   * Creates a table unless it exists, so that an account without CREATE can use one made for it.
   *
   * @param definition what follows the name in CREATE TABLE
   */
  public static Table createIfMissing(Connection connection, TableName name, String definition)
      throws SQLException {
    if (Table.find(connection, name).isEmpty()) {
      try {
        Sql.execute(connection, "CREATE TABLE IF NOT EXISTS " + name.sql() + " " + definition);
      } catch (SQLException e) {
        if (isDenied(e)) {
          throw lacking(connection, "CREATE", name.sql());
        }
        throw e;
      }
    }
    return Table.require(connection, name);
  }

  /** Refuses an account that may not create a TEMPORARY table in the database. */
  public static void requireTemporaryTables(Connection connection, String database)
      throws SQLException {
    String probe = new TableName(database, "(probe)").sql();
    try {
      Sql.execute(connection, "CREATE TEMPORARY TABLE " + probe + " (id INT PRIMARY KEY)");
      Sql.execute(connection, "DROP TEMPORARY TABLE " + probe);
    } catch (SQLException e) {
      if (!isDenied(e) && e.getErrorCode() != MysqlErrorNumbers.ER_DBACCESS_DENIED_ERROR) {
        throw e;
      }
      throw lacking(connection, "CREATE TEMPORARY TABLES", Sql.quote(database) + ".*");
    }
  }

  /** The refusal for privileges that the account lacks on {@code *.*} or on a quoted table. */
  public static Refusal lacking(Connection connection, String privileges, String on)
      throws SQLException {
    String account = Sql.query(connection, "SELECT CURRENT_USER()", row -> row.getString(1)).get(0);
    int at = account.lastIndexOf('@');
    return new Refusal(
        "The account lacks %1$s on %2$s. Run:%n  GRANT %1$s ON %2$s TO %3$s@%4$s;"
            .formatted(
                privileges,
                on,
                Sql.quote(account.substring(0, at)),
                Sql.quote(account.substring(at + 1))));
  }

  /** Lets MySQL check a statement's syntax, names and privileges without running it. */
  public static void prepare(Connection connection, String statement) throws SQLException {
    Sql.execute(connection, "SET @probe = ?", statement);
    Sql.execute(connection, "PREPARE probe FROM @probe");
  }

  public static boolean isDenied(SQLException e) {
    return e.getErrorCode() == MysqlErrorNumbers.ER_TABLEACCESS_DENIED_ERROR
        || e.getErrorCode() == MysqlErrorNumbers.ER_COLUMNACCESS_DENIED_ERROR;
  }
}
