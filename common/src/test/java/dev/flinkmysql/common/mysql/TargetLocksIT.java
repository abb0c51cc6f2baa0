package dev.flinkmysql.common.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.TargetLocks.Target;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class TargetLocksIT {
  private Database db;
  private MySql mysql;
  private Target target;

  @BeforeEach
  void createTable(Database db) {
    this.db = db.grant("ALTER").execute("CREATE TABLE t (id INT)");
    mysql = MySql.of(db.url(), db.username(), db.password());
    target = Target.replaced(new TableName(db.name(), "t"));
  }

  /** To MySQL, a connection that the network has cut is one that sends nothing more. */
  @Test
  void aJobOutwaitsTheLeaseOfItsOwnCutConnection() {
    try (TargetLocks cut = new TargetLocks(mysql, false, 3);
        TargetLocks restarted = new TargetLocks(mysql, false, 3)) {
      cut.take(target);
      restarted.resume(target);
      restarted.renew();

      assertThat(db.jobConnections()).isEqualTo(1);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aJobStopsIfAnotherHasTakenItsLockDuringAnOutage() throws SQLException {
    try (TargetLocks locks = new TargetLocks(mysql, false, 1);
        Connection other = db.connect()) {
      locks.take(target);
      db.killJobConnections();
      NamedLock.onTable(other, target.purpose(), target.table()).await(other);

      assertThatThrownBy(locks::renew)
          .isInstanceOf(Fatal.class)
          .hasMessageContaining("Another instance");
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void anAlterThatStillRunsIsAnOutageAndNoSecondJob() throws Exception {
    try (Connection earlier = mysql.connect();
        Connection reader = db.connect();
        TargetLocks locks = new TargetLocks(mysql, false, 1)) {
      NamedLock.onTable(earlier, target.purpose(), target.table()).await(earlier);
      Sql.execute(reader, "LOCK TABLES t READ");
      var alter = new FutureTask<>(() -> Sql.execute(earlier, "ALTER TABLE t ADD n INT"));
      new Thread(alter).start();
      Await.until("the ALTER", () -> db.hasSessionIn("Waiting for table metadata lock"));
      locks.resume(target);

      assertThatThrownBy(locks::renew)
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("An earlier ALTER");

      Sql.execute(reader, "UNLOCK TABLES");
      alter.get();
    }
  }
}
