package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.sql.SQLException;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults in the middle of a bounded copy. */
@FlinkMySqlTest
class RecoveryIT {

  private static final String COPY = "INSERT INTO dst SELECT * FROM src";

  private Flink flink;
  private Database db;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database) {
    this.flink = flink;
    db = Barrier.createTables(database);
    scripts = new Scripts(flink, db);
  }

  private Scripts.Started interrupt(Barrier barrier, String script, Consumer<Scripts.Started> fault)
      throws SQLException {
    try (barrier) {
      Scripts.Started started = scripts.start(Scripts.file("USE CATALOG mysql;" + script));
      barrier.awaitCopy();
      fault.accept(started);
      return started;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"batch", "streaming"})
  void aScanThatLosesItsTaskManagerGivesEveryRow(String mode) throws SQLException {
    Scripts.Started copy =
        interrupt(
            Barrier.inTheScan(db),
            "SET 'execution.runtime-mode' = '" + mode + "';" + COPY,
            started -> flink.killTaskManager());

    copy.end().join();
    assertThat(copy.job().restarts()).isPositive();
    assertThat(copy.job().completedCheckpoints()).isZero();
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
  }

  @Test
  void aCopyWithoutAKeyFailsRatherThanDoubleRows() throws SQLException {
    String keyless =
        "CREATE TEMPORARY TABLE dst (id INT, name STRING) " + Scripts.jdbc("dst") + ";";
    Scripts.Started copy =
        interrupt(Barrier.inTheWrite(db), keyless + COPY, started -> flink.killTaskManager());

    assertThatThrownBy(copy.end()::join)
        .cause()
        .isInstanceOf(Fatal.class)
        .hasMessageContainingAll("test.sql:1: ", "all rows of this INSERT or none");
    assertThat(copy.job().restarts()).isZero();
    assertThat(db.count("dst")).isZero();

    // The client cannot know whether the lost TaskManager had begun to commit.
    assertThat(scripts.refusal("USE CATALOG mysql;" + keyless + COPY)).contains("--fresh");
    scripts.run("USE CATALOG mysql;" + keyless + COPY, "--fresh");
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
    scripts.run("USE CATALOG mysql;" + keyless + "INSERT INTO dst VALUES (0, 'one more')");
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS + 1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          id INT                              | batch     | INSERT INTO dst SELECT * FROM src
          id INT                              | streaming | INSERT INTO dst SELECT * FROM src
          id INT AUTO_INCREMENT PRIMARY KEY   | batch     | INSERT INTO dst (name) SELECT name FROM src
          id CHAR(36) PRIMARY KEY             | batch     | INSERT INTO dst SELECT UUID(), name FROM src
          id INT PRIMARY KEY                  | streaming | INSERT INTO dst SELECT id, MAX(name) FROM src WHERE RAND() < 2 GROUP BY id
          """)
  @Tag(Tags.FAULTS)
  void aCopyThatCannotBeRepeatedLeavesNoRowWhenItsConnectionsAreLost(
      String id, String mode, String insert) throws SQLException {
    db.execute("DROP TABLE dst; CREATE TABLE dst (%s, name VARCHAR(200))".formatted(id));
    String script =
        "SET 'execution.runtime-mode' = '%s'; %s"
            .formatted(mode, insert.replace("dst", "dst " + Barrier.SMALL_BATCHES));
    Scripts.Started copy =
        interrupt(Barrier.inTheScan(db), script, started -> db.killJobConnections());

    assertThatThrownBy(copy.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(db.count("dst")).isZero();

    scripts.run("USE CATALOG mysql;" + script);
    assertThat(db.query("SELECT name FROM dst")).hasSameRowsAs(db.query("SELECT name FROM src"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStatementThatReadsItsTargetIsNotRepeated() throws SQLException {
    db.execute("INSERT INTO dst VALUES (-1, 'old')");
    String script = "INSERT INTO dst SELECT * FROM src UNION ALL SELECT -id, name FROM dst";
    Scripts.Started copy =
        interrupt(Barrier.inTheWrite(db), script, started -> flink.killTaskManager());

    assertThatThrownBy(copy.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(copy.job().restarts()).isZero();
    assertThat(db.count("dst")).isOne();
  }

  @ParameterizedTest
  @CsvSource({"connections, scan", "connections, write", "mysql, scan", "jobmanager, scan"})
  @Tag(Tags.FAULTS)
  void aCopySurvivesTheLossOf(String what, String during) throws SQLException {
    Scripts.Started copy =
        interrupt(
            during.equals("scan") ? Barrier.inTheScan(db) : Barrier.inTheWrite(db),
            COPY,
            started -> {
              switch (what) {
                case "connections" -> db.killJobConnections();
                case "mysql" -> db.server().restart();
                default -> flink.failOverJobManager(started.job());
              }
            });

    copy.end().join();
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
  }
}
