package dev.flinkmysql.join.lookup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BatcherTest {
  /** Shows each batch to the test, and answers it only when the test says so. */
  private static final class Gate implements Batcher.Fetcher<String, String> {
    final BlockingQueue<List<String>> batches = new LinkedBlockingQueue<>();
    final Semaphore answers = new Semaphore(0);
    private int number;

    @Override
    public List<String> fetch(List<String> keys) throws Exception {
      batches.add(keys);
      answers.acquire();
      if (keys.contains("broken")) {
        throw new SQLException("down");
      }
      number++;
      return keys.stream().map(key -> key + " in batch " + number).toList();
    }
  }

  private final Gate gate = new Gate();

  private Batcher<String, String> batcher() {
    return new Batcher<>(List.of(gate), String::length);
  }

  /** Keeps the worker busy, so that the requests that follow have to wait. */
  private CompletableFuture<String> occupy(Batcher<String, String> batcher, String key)
      throws InterruptedException {
    CompletableFuture<String> answer = batcher.get(key);
    assertThat(gate.batches.take()).as("a lone key does not wait for others").containsExactly(key);
    return answer;
  }

  @Test
  @Timeout(60)
  void waitingKeysAreAskedTogetherAndOnce() throws Exception {
    try (Batcher<String, String> batcher = batcher()) {
      var first = occupy(batcher, "first");
      var answers = List.of(first, batcher.get("a"), batcher.get("b"), batcher.get("a"));
      gate.answers.release(2);

      assertThat(gate.batches.take()).containsExactly("a", "b");
      assertThat(answers.stream().map(CompletableFuture::join))
          .containsExactly("first in batch 1", "a in batch 2", "b in batch 2", "a in batch 2");
    }
  }

  @Test
  @Timeout(60)
  void aRequestNeverGetsTheAnswerOfAnEarlierQuery() throws Exception {
    try (Batcher<String, String> batcher = batcher()) {
      var early = occupy(batcher, "a");
      var late = batcher.get("a");
      gate.answers.release(2);

      assertThat(early.get()).isEqualTo("a in batch 1");
      assertThat(late.get()).isEqualTo("a in batch 2");
    }
  }

  @Test
  @Timeout(60)
  void batchesAreCappedInKeysAndInBytes() throws Exception {
    try (Batcher<String, String> batcher = batcher()) {
      var answers = new ArrayList<>(List.of(occupy(batcher, "first")));
      IntStream.range(0, Batcher.MAX_KEYS).forEach(i -> answers.add(batcher.get("key " + i)));
      String half = "x".repeat(Batcher.MAX_BYTES / 2);
      IntStream.range(0, 3).forEach(i -> answers.add(batcher.get(half + i)));
      gate.answers.release(4);
      answers.forEach(CompletableFuture::join);

      assertThat(gate.batches).extracting(List::size).containsExactly(Batcher.MAX_KEYS, 2, 1);
    }
  }

  @Test
  @Timeout(60)
  void aFailureFailsItsBatchAndNoOther() throws Exception {
    try (Batcher<String, String> batcher = batcher()) {
      var broken = occupy(batcher, "broken");
      var next = batcher.get("next");
      gate.answers.release(2);

      assertThatThrownBy(broken::get).hasCauseInstanceOf(SQLException.class);
      assertThat(next.get()).startsWith("next");
    }
  }

  @Test
  @Timeout(60)
  void closingEndsABlockedWorkerAndFailsNoRequest() throws Exception {
    CompletableFuture<String> open;
    try (Batcher<String, String> batcher = batcher()) {
      open = occupy(batcher, "a");
    }

    assertThat(open).isNotDone();
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().startsWith("mysql-lookup"));
  }

  @Property(seed = "5", tries = 50)
  void everyRequestGetsTheAnswerToItsOwnKey(
      @ForAll @Size(max = 3_000) List<@IntRange(max = 1_500) Integer> keys,
      @ForAll @IntRange(min = 1, max = 4) int workers) {
    Batcher.Fetcher<Integer, Integer> negate = batch -> batch.stream().map(key -> -key).toList();
    try (var batcher = new Batcher<>(Collections.nCopies(workers, negate), key -> 4)) {
      List<CompletableFuture<Integer>> answers = keys.stream().map(batcher::get).toList();

      assertThat(answers.stream().map(answer -> -answer.join())).containsExactlyElementsOf(keys);
    }
  }
}
