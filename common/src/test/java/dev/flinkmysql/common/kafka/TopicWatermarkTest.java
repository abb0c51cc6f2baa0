package dev.flinkmysql.common.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.TopicWatermark.Activity;
import dev.flinkmysql.common.kafka.TopicWatermark.Phase;
import dev.flinkmysql.common.kafka.TopicWatermark.Report;
import dev.flinkmysql.common.kafka.TopicWatermark.Status;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TopicWatermarkTest {
  @Test
  void aReaderGetsAnEventOnlyIfItAsksAndThereIsNews() {
    TopicWatermark topic = new TopicWatermark(2);
    Status news = new Status(7, false, Phase.BUSY);

    assertThat(topic.answer(0, new Report(7, Activity.ACTIVE, Status.FIRST, false))).isEmpty();
    assertThat(topic.answer(1, new Report(3, Activity.QUIET, Status.FIRST, true))).contains(news);
    assertThat(topic.answer(1, new Report(3, Activity.QUIET, news, true))).isEmpty();
  }

  /** A reader, with the events that are on their way from it and to it. */
  private static final class Reader {
    final Deque<Report> reports = new ArrayDeque<>();
    final Deque<Status> answers = new ArrayDeque<>();
    Status heard = Status.FIRST;
  }

  @Test
  void noReaderIsBusyWhileAnotherIsIdleHoweverLateTheEventsArrive() {
    Random random = new Random(1);
    TopicWatermark topic = new TopicWatermark(3);
    List<Reader> readers = List.of(new Reader(), new Reader(), new Reader());
    Set<Phase> seen = EnumSet.noneOf(Phase.class);

    for (int step = 0; step < 100_000; step++) {
      int number = random.nextInt(readers.size());
      Reader reader = readers.get(number);
      int action = random.nextInt(4);
      if (action == 0) {
        Activity activity = random.nextInt(5) == 0 ? Activity.ACTIVE : Activity.SETTLED;
        reader.reports.add(new Report(7, activity, reader.heard, true));
      } else if (action == 1 && !reader.answers.isEmpty()) {
        reader.heard = reader.answers.remove();
      } else if (!reader.reports.isEmpty()) {
        topic.answer(number, reader.reports.remove()).ifPresent(reader.answers::add);
      }
      List<Phase> phases = readers.stream().map(each -> each.heard.phase()).toList();
      assertThat(phases.contains(Phase.BUSY) && phases.contains(Phase.IDLE)).isFalse();
      seen.addAll(phases);
    }

    assertThat(seen).containsExactly(Phase.values());
  }
}
