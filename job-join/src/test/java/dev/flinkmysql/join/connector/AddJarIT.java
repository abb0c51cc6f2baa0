package dev.flinkmysql.join.connector;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;

/** The packaged jar as a connector, added while a script runs. */
@FlinkMySqlTest
class AddJarIT {
  @Test
  void aScriptNeedsOnlyFlinkAndAddJar(Database db) throws IOException {
    db.execute("CREATE TABLE dim (name VARCHAR(9), age INT)", "INSERT INTO dim VALUES ('José', 41)")
        .grant("SELECT");
    String flinkAlone = Files.readString(Path.of("target", "flink.classpath")).strip();

    ChildProcess script =
        ChildProcess.java(Script.class)
            .env("CLASSPATH", flinkAlone + File.pathSeparator + Path.of("target", "test-classes"))
            .args(
                "ADD JAR '%s'".formatted(FlinkCluster.moduleJar()),
                """
                CREATE TABLE dim (name STRING, age INT) WITH ('connector' = 'mysql-lookup',
                  'url' = '%s', 'table-name' = 'dim', 'username' = '%s', 'password' = '%s')
                """
                    .formatted(db.url(), db.username(), db.password()),
                """
                SELECT c.name, d.age
                FROM (SELECT *, PROCTIME() AS t FROM (VALUES ('JOSE'), ('nobody')) AS v (name)) AS c
                LEFT JOIN dim FOR SYSTEM_TIME AS OF c.t AS d ON d.name = c.name
                """)
            .run();

    assertThat(script.awaitSuccess().stdout())
        .containsPattern("JOSE \\| +41 \\|")
        .containsPattern("nobody \\| +<NULL> \\|");
  }

  /** Runs each argument as a statement. */
  public static final class Script {
    private Script() {}

    public static void main(String[] statements) {
      Map<String, String> settings =
          Map.of(
              "parallelism.default", "1",
              "rest.bind-address", "127.0.0.1",
              "jobmanager.bind-host", "127.0.0.1",
              "taskmanager.bind-host", "127.0.0.1");
      TableEnvironment sql = TableEnvironment.create(Configuration.fromMap(settings));
      List.of(statements).forEach(statement -> sql.executeSql(statement).print());
    }
  }
}
