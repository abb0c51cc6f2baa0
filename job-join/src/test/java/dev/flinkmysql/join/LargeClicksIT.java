package dev.flinkmysql.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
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
class LargeClicksIT {
  @Test
  void compressedMessagesLargerThanTheHeapPass(Database db, Topic topic, @TempDir Path state) {
    Scenario scenario = Scenario.create(db, topic);
    String page = ", \"page\": \"" + "x".repeat(900_000) + "\"}";
    topic.sendCompressed(300, i -> Scenario.click("alice", "site" + i).replace("}", page));

    ChildProcess job =
        ChildProcess.java(JoinJob.class)
            .jvmFlags("-Xmx256m", "-XX:+ExitOnOutOfMemoryError")
            .args(scenario.args(Api.DATASTREAM, "--kafka.bounded", "--state.dir=" + state))
            .run()
            .awaitSuccess();

    assertThat(scenario.rows()).hasRows(Scenario.numbered(300));
    assertThat(job.stdout()).containsPattern("\\b300 rows written, lag 0, 0 dead letters");
  }
}
