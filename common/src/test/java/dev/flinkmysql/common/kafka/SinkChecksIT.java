package dev.flinkmysql.common.kafka;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Topic;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.errors.RetriableException;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class SinkChecksIT {
  /** A producer that may not wait fails as it does when its transaction coordinator is down. */
  @Test
  void anOutageIsNotTakenForARefusedTimeout(Topic topic) {
    Map<String, String> client =
        Map.of("bootstrap.servers", topic.server().bootstrapServers(), "max.block.ms", "0");

    assertThatThrownBy(() -> SinkChecks.transactionTimeout(client, "copy", Duration.ZERO))
        .isInstanceOf(Refusal.class)
        .hasCauseInstanceOf(RetriableException.class)
        .hasMessageContaining("transaction coordinator")
        .hasMessageNotContaining("transaction.max.timeout.ms");
  }
}
