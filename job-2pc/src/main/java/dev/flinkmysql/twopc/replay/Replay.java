package dev.flinkmysql.twopc.replay;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.twopc.replay.ReplayWriter.Outcome;
import dev.flinkmysql.twopc.replay.ReplayWriter.Result;
import dev.flinkmysql.twopc.replay.StoredLetters.Place;
import dev.flinkmysql.twopc.sink.MessageMapping;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.jspecify.annotations.Nullable;

/**
 * {@code bin/run 2pc replay}: takes a sink's dead letters through its mapping again, with neither
 * Kafka nor Flink. A letter is locked, written and deleted in one transaction, so it counts once
 * through a kill, and beside a second replay or the running job.
 */
@Internal
public final class Replay {
  public static final ConfigOption<Boolean> OVERWRITE =
      ConfigOptions.key("replay.overwrite")
          .booleanType()
          .defaultValue(false)
          .withDescription("Lets replay replace a row that may be newer than the dead letter.");

  /** Few, because the running job waits for the rows that they lock. */
  static final int LETTERS_PER_TRANSACTION = 100;

  private static final int MOST_FAILURES_SHOWN = 20;

  private final Target target;
  private final String sinkName;
  private final MessageMapping mapping;
  private final @Nullable Upsert upsert;
  private final Map<Outcome, Long> counts = new EnumMap<>(Outcome.class);

  public Replay(Target target, String sinkName, MessageMapping mapping, @Nullable Upsert upsert) {
    this.target = target;
    this.sinkName = sinkName;
    this.mapping = mapping;
    this.upsert = upsert;
  }

  /** Names the letters that stay, and ends with the counts. */
  public void run(Options options, PrintStream out) {
    DeadLetters table = new DeadLetters(target.table().name().sibling("dead_letters"), sinkName);
    ReplayWriter writer = new ReplayWriter(target, upsert, table, options.get(OVERWRITE));
    StoredLetters letters = target.mysql().check(c -> StoredLetters.find(c, table).orElse(null));
    if (letters == null) {
      out.println("There is no table " + table.table() + ", so there is nothing to replay.");
      return;
    }
    target.mysql().check(writer::requirePrivileges);
    mapping.open(new UnregisteredMetricsGroup());
    try (Session session = new Session(target.mysql(), new SimpleCounter())) {
      List<Place> page = session.call(c -> letters.after(c, Place.BEFORE_ALL));
      if (page.isEmpty()) {
        List<String> others = session.call(letters::otherWriters);
        say(out, "Sink '" + sinkName + "' has no dead letters.");
        others.forEach(name -> say(out, "Sink '" + name + "' has some. Pass that job's options."));
        return;
      }
      while (!page.isEmpty()) {
        List<Place> places = page;
        session
            .transaction(c -> replay(c, letters, places, writer))
            .forEach((place, result) -> report(out, place, result));
        page = session.call(c -> letters.after(c, places.get(places.size() - 1)));
      }
    } catch (SQLException e) {
      throw SqlErrors.failure(e, target.mysql());
    }
    summarise(out);
  }

  private Map<Place, Result> replay(
      Connection connection, StoredLetters letters, List<Place> places, ReplayWriter writer)
      throws SQLException {
    Map<Place, Result> results = new LinkedHashMap<>();
    writer.begin(connection);
    for (Place place : places) {
      try {
        Message message = letters.lock(connection, place).orElse(null);
        if (message != null) {
          Batch batch = mapping.rows(connection, target.table(), List.of(message));
          if (!batch.letters().isEmpty()) {
            throw new BadRecord(batch.letters().get(0).reason());
          }
          @Nullable Object[] values = batch.rows().isEmpty() ? null : batch.rows().get(0).values();
          Result result =
              values == null
                  ? new Result(Outcome.SKIPPED, "")
                  : writer.write(connection, place, values);
          if (result.outcome() != Outcome.HELD) {
            letters.delete(connection, place);
          }
          results.put(place, result);
        }
      } catch (BadRecord bad) {
        letters.keep(connection, place, bad.reason());
        results.put(place, new Result(Outcome.FAILED, bad.reason()));
      }
    }
    return results;
  }

  /** Failures can be looked up in the table. What would be replaced cannot, so each is shown. */
  private void report(PrintStream out, Place place, Result result) {
    long count = counts.merge(result.outcome(), 1L, Long::sum);
    if (result.outcome() == Outcome.HELD
        || (!result.detail().isEmpty() && count <= MOST_FAILURES_SHOWN)) {
      say(out, place + ": " + result.detail());
    }
  }

  private void summarise(PrintStream out) {
    counts.forEach((outcome, count) -> out.println(outcome.heading + ": " + count));
    if (counts.containsKey(Outcome.HELD)) {
      out.printf(
          "To replace those rows, run this again with --%s. To keep a row, delete its letter first.%n",
          OVERWRITE.key());
    }
  }

  /** Text from a message cannot forge a line. */
  private static void say(PrintStream out, String line) {
    out.println(Progress.oneLine(line));
  }
}
