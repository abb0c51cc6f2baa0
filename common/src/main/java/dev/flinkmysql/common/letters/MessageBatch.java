package dev.flinkmysql.common.letters;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.write.DeadLetter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/** Rows and dead letters that wait to be written together, capped in number and in bytes. */
@Internal
public final class MessageBatch {
  private static final long MAX_BYTES = 2 << 20;

  private final int maxSize;
  private final List<MessageRow> rows = new ArrayList<>();
  private final List<DeadLetter> deadLetters = new ArrayList<>();
  private long bytes;

  public MessageBatch(int maxSize) {
    this.maxSize = maxSize;
  }

  public void add(MessageRow row) {
    rows.add(row);
    bytes += row.bytes();
  }

  public void add(DeadLetter letter) {
    deadLetters.add(letter);
    bytes += letter.bytes();
  }

  public List<MessageRow> rows() {
    return rows;
  }

  public List<DeadLetter> deadLetters() {
    return deadLetters;
  }

  public List<Message> messages() {
    return Stream.concat(
            rows.stream().map(MessageRow::origin), deadLetters.stream().map(DeadLetter::message))
        .toList();
  }

  public boolean isEmpty() {
    return rows.isEmpty() && deadLetters.isEmpty();
  }

  public boolean isFull() {
    return rows.size() >= maxSize || deadLetters.size() >= maxSize || bytes >= MAX_BYTES;
  }

  public void clear() {
    rows.clear();
    deadLetters.clear();
    bytes = 0;
  }
}
