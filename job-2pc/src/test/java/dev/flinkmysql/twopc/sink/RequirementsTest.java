package dev.flinkmysql.twopc.sink;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RequirementsTest {
  @Test
  void aStreamingJobNeedsCheckpoints() {
    assertThatThrownBy(() -> Requirements.checkpoints(new Configuration()))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("checkpoints, and they are off");
  }

  @ParameterizedTest
  @ValueSource(strings = {"8.0.30", "8.0.36-0ubuntu0.22.04.1", "8.4.2-log", "9.6.0", "26.7.0"})
  void serversWithCrashSafeXaPass(String version) {
    assertThatNoException().isThrownBy(() -> Requirements.version(version));
  }

  @ParameterizedTest
  @ValueSource(strings = {"5.7.44-log", "8.0.29", "8.0.4", "11.4.2-MariaDB"})
  void othersAreRefused(String version) {
    assertThatThrownBy(() -> Requirements.version(version))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("8.0.30 or newer");
  }
}
