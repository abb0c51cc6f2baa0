package dev.flinkmysql.common.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.Message;
import org.junit.jupiter.api.Test;

/** Batches are capped by these sizes. */
class MessageSizeTest {
  @Test
  void theKeyCountsAsWellAsTheValue() {
    Message message = new Message("topic", 0, 0, new byte[900], new byte[100]);

    assertThat(new InputRow(false, new Object[0], message).bytes()).isGreaterThanOrEqualTo(1_000);
    assertThat(new DeadLetter(message, "").bytes()).isEqualTo(1_000);
  }
}
