package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.zip.CRC32;

/** The benchmark's rows: six columns that follow from a number, so that MySQL can check each. */
final class Orders {
  static final String INSERT = "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)";

  static final String UPSERT =
      INSERT
          + " ON DUPLICATE KEY UPDATE customer = VALUES(customer), quantity = VALUES(quantity),"
          + " amount = VALUES(amount), at = VALUES(at), note = VALUES(note)";

  private static final LocalDateTime START = LocalDateTime.of(2026, 1, 1, 0, 0);
  private static final String NOTE = "Leave the parcel with the neighbour at no. ";

  private Orders() {}

  static void create(Database db) {
    db.execute(
        """
        CREATE TABLE orders (
          id BIGINT NOT NULL, customer VARCHAR(20) NOT NULL, quantity INT NOT NULL,
          amount DECIMAL(12, 2) NOT NULL, at DATETIME NOT NULL, note VARCHAR(80) NOT NULL)
        """);
  }

  /** Gives the table a key, and an outdated row for every second id. */
  static void prepareForUpserts(Database db, long rows) {
    db.execute(
        "ALTER TABLE orders ADD PRIMARY KEY (id)",
        "SET cte_max_recursion_depth = " + rows,
        """
        INSERT INTO orders
        WITH RECURSIVE n (id) AS (SELECT 0 UNION ALL SELECT id + 2 FROM n WHERE id + 2 < %s)
        SELECT id, 'nobody', -1, 0, '2000-01-01', '' FROM n
        """
            .formatted(rows));
  }

  static Object[] values(long n) {
    return new Object[] {
      n,
      "customer" + n % 10_000,
      (int) (n % 100),
      BigDecimal.valueOf(n, 2),
      START.plusSeconds(n),
      NOTE + n % 1_000
    };
  }

  static void bind(PreparedStatement insert, long n) throws SQLException {
    Object[] values = values(n);
    for (int i = 0; i < values.length; i++) {
      insert.setObject(i + 1, values[i]);
    }
  }

  /** The sum of the ids' checksums would show a lost row that a duplicate hides in the count. */
  static void assertStored(Database db, long rows) {
    CRC32 crc = new CRC32();
    long checksum = 0;
    for (long n = 0; n < rows; n++) {
      crc.reset();
      crc.update(Long.toString(n).getBytes(UTF_8));
      checksum += crc.getValue();
    }
    assertThat(
            db.query(
                """
                SELECT COUNT(*), SUM(CRC32(id)),
                  SUM(customer = CONCAT('customer', MOD(id, 10000)) AND quantity = MOD(id, 100)
                    AND amount * 100 = id AND at = TIMESTAMP '2026-01-01 00:00:00' + INTERVAL id SECOND
                    AND note = CONCAT(?, MOD(id, 1000)))
                FROM orders
                """,
                NOTE))
        .hasRows(row(rows, checksum, rows));
  }
}
