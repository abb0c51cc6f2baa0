package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class BenchTargetIT {
  @Test
  void oneWrongValueFailsTheRun() throws Exception {
    try (MySqlServer server = MySqlServer.start()) {
      BenchOrders orders = new BenchOrders(server, BenchOrders.Shape.PLAIN, 10);
      BenchTarget target = orders.copy().startingWith("SELECT * FROM orders");
      assertThat(target.time(run -> ChildProcess.command("true")).seconds()).isPositive();

      assertThatThrownBy(
              () ->
                  target.time(
                      run -> {
                        run.db().execute("UPDATE orders SET note = 'x' WHERE id = 3");
                        return ChildProcess.command("true");
                      }))
          .hasMessageContaining("The table orders differs");
      assertThatThrownBy(() -> target.time(run -> ChildProcess.command("false")))
          .hasMessageContaining("ended with status 1");
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theCpuOfAChildThatHasEndedCounts() {
    String busy = "(i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done); true";
    Cost cost = Meter.untilExit(MySqlServer.shared(), ChildProcess.command("sh", "-c", busy));

    assertThat(cost.jobCpu()).isGreaterThan(0.05);
    assertThat(cost.peakBytes()).isPositive();
  }

  @Test
  void aDelayedProxyMakesEachRoundTripLonger() throws Exception {
    try (Database db = Database.create().grant("SELECT");
        MySqlProxy proxy = new MySqlProxy(db.server(), Duration.ofMillis(20));
        Connection connection =
            DriverManager.getConnection(proxy.url(db), db.username(), db.password())) {
      assertThat(Benchmark.time(() -> SqlScript.execute(connection, "DO 1")))
          .isGreaterThan(Duration.ofMillis(20));
    }
  }
}
