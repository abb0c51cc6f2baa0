package dev.flinkmysql.common.write;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Replacement.Counts;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.metrics.SimpleCounter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@FlinkMySqlTest
class ReplacementIT {
  private Database db;

  @BeforeEach
  void grant(Database db) {
    this.db = db.grant("SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES");
  }

  @Test
  void withAKeyOnlyTheRowsThatDifferAreWritten() throws InterruptedException {
    db.execute(
        """
        CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(9));
        CREATE TABLE child (parent INT, FOREIGN KEY (parent) REFERENCES t (k) ON DELETE CASCADE);
        INSERT INTO t VALUES (1, 'same'), (2, 'case'), (3, 'gone'), (5, NULL);
        INSERT INTO child VALUES (1), (2);
        """);
    Object[][] rows = {{1L, "same"}, {2L, "CASE"}, {4L, "new"}, {5L, null}};

    assertThat(replace(rows)).isEqualTo(new Counts(4, 1, 1, 1));
    assertThat(replace(rows)).isEqualTo(new Counts(4, 0, 0, 0));

    assertThat(db.table("t")).hasRows(row(1, "same"), row(2, "CASE"), row(4, "new"), row(5, null));
    assertThat(db.count("child")).isEqualTo(2);
  }

  @Test
  void withoutAKeyEqualRowsKeepTheirNumber() throws InterruptedException {
    db.execute(
        "CREATE TABLE t (f FLOAT, v JSON); INSERT t VALUES (16777216, '1'), (16777216, '1')");
    Object[] other = {16777218.0, "1"};

    assertThat(replace(new Object[][] {other, other})).isEqualTo(new Counts(2, 2, 0, 2));
    assertThat(replace(new Object[][] {other, other})).isEqualTo(new Counts(2, 0, 0, 0));
    assertThat(replace(new Object[][] {})).isEqualTo(new Counts(0, 0, 0, 2));
  }

  @Test
  void onlyTheSlicesOfTheNewRowsAreReplacedWithAKeyOrWithout() {
    for (String key : List.of(", PRIMARY KEY (k)", ", KEY (v)", "")) {
      db.execute(
          "DROP TABLE IF EXISTS t",
          "CREATE TABLE t (k INT, v VARCHAR(9)" + key + ")",
          "INSERT INTO t VALUES (1, 'eu'), (2, 'eu'), (3, NULL), (4, 'us'), (5, 'asia')");

      replaceSlices(List.of(), new Object[][] {{1L, null}, {6L, "EU"}, {7L, "eu"}});
      assertThat(replaceSlices(List.of(), new Object[][] {}).deleted()).isZero();
      assertThat(replaceSlices(List.of("asia"), new Object[][] {}).deleted()).isOne();

      assertThat(db.table("t")).hasRows(row(1, null), row(4, "us"), row(6, "EU"), row(7, "eu"));
    }
  }

  @Test
  void uniqueValuesSwapWithinTheirSliceAlsoOnAStrictServer() {
    db.setGlobal("sql_require_primary_key", "ON").setGlobal("enforce_gtid_consistency", "ON");
    db.execute(
        "CREATE TABLE t (k INT PRIMARY KEY, v VARCHAR(20), place TINYINT, UNIQUE (v, place))",
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 1)");

    replaceSlices(List.of(), new Object[][] {{1L, "a", 2L}, {2L, "a", 1L}});

    assertThat(db.table("t")).hasRows(row(1, "a", 2), row(2, "a", 1), row(3, "b", 1));
  }

  @Test
  void aCascadeStaysWithinItsSlice() {
    db.execute(
        "CREATE TABLE t (k INT PRIMARY KEY, v CHAR(1), up INT, FOREIGN KEY (up) REFERENCES t (k) ON DELETE CASCADE)",
        "INSERT INTO t VALUES (1, 'a', NULL), (2, 'a', 1), (3, 'b', 2), (4, 'a', 1), (5, 'a', 4)");

    assertThatThrownBy(() -> replaceSlices(List.of("a"), new Object[][] {}))
        .hasMessageContaining("a child in another slice");
    replaceSlices(List.of(), new Object[][] {{2L, "a", 6L}, {6L, "a", null}});
    assertThat(db.table("t")).hasRows(row(2, "a", 6), row(3, "b", 2), row(6, "a", null));

    replaceSlices(List.of("b"), new Object[][] {});
    replaceSlices(List.of("a"), new Object[][] {});
    assertThat(db.count("t")).isZero();
  }

  /** A scan of the table for each slice would take many minutes. */
  @Test
  @Tag(Tags.FAULTS)
  @Timeout(60)
  void manySlicesNeedNoIndex() {
    for (String key : List.of(", PRIMARY KEY (k)", "")) {
      db.execute(
          "DROP TABLE IF EXISTS t; CREATE TABLE t (k INT, v INT" + key + ")",
          "SET cte_max_recursion_depth = 100000",
          "INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 100000) SELECT n, n DIV 2 FROM s");
      Object[][] rows = new Object[20_000][];
      Arrays.setAll(rows, i -> new Object[] {2L * i + 2, i + 1L});

      replaceSlices(List.of(), rows);

      assertThat(db.count("t")).isEqualTo(80_000);
    }
  }

  /** The column v tells the slices apart. */
  private Counts replaceSlices(List<Object> ifEmpty, Object[][] rows) {
    try (ReplacingWriter writer = writer(ValueRule.CONVERTED)) {
      Arrays.stream(rows).forEach(writer::add);
      return writer.commit(
          (c, staged) -> staged.apply(new Slices(List.of(staged.columns().get(1)), ifEmpty)));
    }
  }

  @Test
  void uniqueValuesSwap() throws InterruptedException {
    db.execute(
        "CREATE TABLE t (k INT PRIMARY KEY, place TINYINT NOT NULL UNIQUE)",
        "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)");

    replace(new Object[][] {{1L, 2L}, {2L, 1L}, {3L, 4L}, {4L, 3L}});

    assertThat(db.table("t")).hasRows(row(1, 2), row(2, 1), row(3, 4), row(4, 3));
  }

  @Test
  void aRowThatLeavesAParentWhichVanishesKeepsItsChildren() throws InterruptedException {
    db.execute(
        """
        CREATE TABLE t (k INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (k) ON DELETE CASCADE);
        CREATE TABLE child (parent INT, FOREIGN KEY (parent) REFERENCES t (k) ON DELETE CASCADE);
        INSERT INTO t VALUES (1, NULL), (2, 1);
        INSERT INTO child VALUES (2);
        """);

    replace(new Object[][] {{2L, 3L}, {3L, null}});

    assertThat(db.table("t")).hasRows(row(2, 3), row(3, null));
    assertThat(db.table("child")).hasRows(row(2));
  }

  @Test
  void aRowThatStaysNeverGoesWithItsParent() throws InterruptedException {
    db.execute(
        """
        CREATE TABLE t (k INT PRIMARY KEY, parent INT, place INT UNIQUE,
          FOREIGN KEY (parent) REFERENCES t (k) ON DELETE CASCADE);
        INSERT INTO t VALUES (1, NULL, 1), (2, 1, 2);
        """);

    // Row 2 keeps a parent that goes. Or its new parent can come only after the old one has gone.
    for (Object[][] rows : new Object[][][] {{{2L, 1L, 2L}}, {{3L, null, 1L}, {2L, 3L, 2L}}}) {
      assertThatThrownBy(() -> replace(rows)).hasMessageContaining("deleted with its parent");
    }

    assertThat(db.table("t")).hasRows(row(1, null, 1), row(2, 1, 2));

    // The way on that the message names.
    db.execute("UPDATE t SET parent = NULL WHERE k = 2");
    replace(new Object[][] {{3L, null, 1L}, {2L, 3L, 2L}});
    assertThat(db.table("t")).hasRows(row(2, 3, 2), row(3, null, 1));
  }

  @Test
  void aParentThatGoesNeverLeavesANullInPlaceOfTheResultsValue() {
    db.execute(
        """
        CREATE TABLE t (k INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES t (k) ON DELETE SET NULL);
        INSERT INTO t VALUES (1, NULL), (2, 1);
        """);

    assertThatThrownBy(() -> replace(new Object[][] {{2L, 1L}})).hasMessageContaining("t_ibfk_1");

    assertThat(db.table("t")).hasRows(row(1, null), row(2, 1));
  }

  @Test
  void aTreeTakesNullKeysAndReferencesToChangedValues() throws InterruptedException {
    db.execute(
        """
        CREATE TABLE t (k INT, code INT, parent INT, UNIQUE a (k), UNIQUE b (code),
          FOREIGN KEY (parent) REFERENCES t (code));
        INSERT INTO t VALUES (1, 10, NULL);
        """);

    assertThat(replace(new Object[][] {{1L, 10L, null}, {null, null, 10L}}))
        .isEqualTo(new Counts(2, 1, 0, 0));
    assertThat(db.table("t")).hasRows(row(1, 10, null), row(null, null, 10));

    replace(new Object[][] {{1L, 11L, null}, {2L, 20L, 11L}});
    assertThat(db.table("t")).hasRows(row(1, 11, null), row(2, 20, 11));

    db.execute("DELETE FROM t ORDER BY k DESC; INSERT INTO t VALUES (NULL, 20, NULL)");
    replace(new Object[][] {{null, 20L, null}, {1L, 21L, 20L}});
    assertThat(db.table("t")).hasRows(row(null, 20, null), row(1, 21, 20));
  }

  @Test
  void aRejectedRowLeavesTheOldRows() {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v INT CHECK (v > 0)); INSERT t VALUES (1, 1)");

    assertThatThrownBy(() -> replace(new Object[][] {{2L, 0L}})).hasMessageContaining("t_chk_1");
    assertThatThrownBy(() -> replace(new Object[][] {{2L, 1L}, {2L, 2L}}))
        .hasMessageContaining("Duplicate entry '2' for key 't.");

    assertThat(db.table("t")).hasRows(row(1, 1));
  }

  @Test
  void aKeyOnAPrefixFindsItsRows() throws InterruptedException {
    db.execute(
        "CREATE TABLE t (k TEXT, v INT, PRIMARY KEY (k(2)))",
        "INSERT INTO t VALUES ('aa1', 1), ('bb1', 1), ('cc1', 1)");

    assertThat(replace(new Object[][] {{"aa1", 1L}, {"bb1", 2L}, {"cc2", 1L}}))
        .isEqualTo(new Counts(3, 1, 1, 1));

    assertThat(db.table("t")).hasRows(row("aa1", 1), row("bb1", 2), row("cc2", 1));
  }

  @Test
  void aTableThatIsAlteredMeanwhileKeepsItsRowsAndTheNextTryFitsThemAnew()
      throws InterruptedException {
    db.execute("CREATE TABLE t (k INT PRIMARY KEY, v DECIMAL(5, 1)); INSERT INTO t VALUES (1, 1)");
    Object[] precise = {2L, new BigDecimal("1.25")};

    try (ReplacingWriter writer = writer(ValueRule.SQL)) {
      writer.add(precise);
      db.execute("ALTER TABLE t MODIFY v DECIMAL(5, 2)");
      assertThatThrownBy(() -> writer.commit((connection, staged) -> staged.apply()))
          .isNotInstanceOf(Fatal.class)
          .hasMessageContaining("was altered while");
    }
    assertThat(db.table("t")).hasRows(row(1, "1.00"));

    replace(new Object[][] {precise});
    assertThat(db.table("t")).hasRows(row(2, "1.25"));
  }

  private Counts replace(Object[][] rows) throws InterruptedException {
    try (ReplacingWriter writer = writer(ValueRule.CONVERTED)) {
      for (Object[] row : rows) {
        writer.add(row);
      }
      return writer.commit((connection, staged) -> staged.apply());
    }
  }

  private ReplacingWriter writer(ValueRule rule) {
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    Table table =
        mysql.check(
            connection -> {
              Table found = Table.require(connection, new TableName(db.name(), "t"));
              Replacement.require(connection, found, found.columns());
              return found;
            });
    return new ReplacingWriter(
        mysql, new SimpleCounter(), table.name(), Column.names(table.columns()), rule::convert);
  }
}
