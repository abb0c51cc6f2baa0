package dev.flinkmysql.common.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateDirectoryTest {
  @TempDir Path root;

  @Test
  void theNewestCompleteCheckpointIsResumed() throws IOException {
    Path tenth;
    try (StateDirectory state = lock("a")) {
      complete(state, "job/chk-9");
      tenth = complete(state, "job/chk-10");
      Files.createDirectories(state.thisRun().resolve("job/chk-11"));
    }

    assertThat(newest("a")).contains(tenth);
    assertThat(newest("another table")).isEmpty();
  }

  @Test
  void aRunThatDiedBeforeItsFirstCheckpointFallsBackToTheRunBefore() throws IOException {
    Path savepoint;
    try (StateDirectory state = lock("a")) {
      complete(state, "job/chk-3");
      savepoint = complete(state, "savepoint-1a2b");
    }
    try (StateDirectory state = lock("a")) {
      Files.createDirectories(state.thisRun().resolve("job/chk-5"));
    }
    assertThat(newest("a")).contains(savepoint);

    Path later;
    try (StateDirectory state = lock("a")) {
      later = complete(state, "job/chk-5");
    }
    assertThat(newest("a")).contains(later);
    assertThat(savepoint).doesNotExist();
  }

  @Test
  void aRefusedRunLeavesNothing() throws IOException {
    lock("a").close();

    assertThat(root).isEmptyDirectory();
  }

  private StateDirectory lock(String identity) throws IOException {
    return StateDirectory.lock(root, "job", identity);
  }

  private Optional<Path> newest(String identity) throws IOException {
    try (StateDirectory state = lock(identity)) {
      return state.newest();
    }
  }

  private static Path complete(StateDirectory state, String checkpoint) throws IOException {
    Path folder = Files.createDirectories(state.thisRun().resolve(checkpoint));
    return Files.createFile(folder.resolve("_metadata")).getParent();
  }
}
