package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Messages that are small in Kafka and large in the heap. */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class LargeMessagesIT {
  @Test
  void compressedMessagesLargerThanTheHeapPass(Database db, Topic topic, @TempDir Path state) {
    db.grant(Scenario.PRIVILEGES).execute("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMTEXT)");
    String body = "x".repeat(900_000);
    topic.sendCompressed(300, i -> "{\"id\": %s, \"body\": \"%s\"}".formatted(i, body));

    ChildProcess job =
        ChildProcess.java(ExactlyOnceJob.class)
            .jvmFlags("-Xmx256m", "-XX:+ExitOnOutOfMemoryError")
            .args(
                db.args(topic.args("--target.table=t", "--kafka.bounded", "--state.dir=" + state)))
            .run()
            .awaitSuccess();

    assertThat(db.query("SELECT COUNT(*), MIN(LENGTH(body)) FROM t")).hasRows(row(300, 900_000));
    assertThat(job.stdout()).containsPattern("\\b300 rows written, lag 0, 0 dead letters");
  }
}
