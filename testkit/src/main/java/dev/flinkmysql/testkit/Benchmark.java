package dev.flinkmysql.testkit;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * Times peers on the same work. Each round runs them all, beginning with another, so that neither a
 * machine's drift nor the peer before favours one. Every run's result is checked.
 */
@Internal
public final class Benchmark {
  private final String title;
  private final long rows;
  private final List<Peer> peers = new ArrayList<>();
  private int rounds = 3;
  private int warmUps = 1;
  private Action reset = () -> {};
  private Action verify =
      () -> {
        throw new IllegalStateException("A benchmark needs verify(...)");
      };

  private record Peer(String name, long rows, Callable<Cost> work, List<Cost> costs) {}

  /**
   * What one peer achieved. A ratio is taken within each round, so the range of the ratios shows
   * how far one run can be trusted.
   */
  record Result(String name, long rows, List<Cost> costs, List<Double> ratios) {
    double median(ToDoubleFunction<Cost> figure) {
      return Benchmark.median(costs.stream().map(figure::applyAsDouble).toList());
    }

    double rate() {
      return rows / median(Cost::seconds);
    }
  }

  /** A benchmark in which each run handles this many rows. */
  public Benchmark(String title, long rows) {
    this.title = title;
    this.rows = rows;
  }

  /** Sets the number of untimed rounds (1) and of timed ones (3). */
  public Benchmark rounds(int warmUps, int timed) {
    this.warmUps = warmUps;
    this.rounds = timed;
    return this;
  }

  /** Runs, untimed, before every run. */
  public Benchmark reset(Action reset) {
    this.reset = reset;
    return this;
  }

  /** Runs, untimed, after every run, and throws if the result is wrong. */
  public Benchmark verify(Action verify) {
    this.verify = verify;
    return this;
  }

  /** Adds a peer. Ratios are to the first. */
  public Benchmark peer(String name, Action work) {
    return selfTimedPeer(name, rows, () -> time(work));
  }

  /** Adds a peer that has its own row count, or that prepares and checks outside its timed part. */
  public Benchmark selfTimedPeer(String name, long rows, Callable<Duration> work) {
    return measuredPeer(name, rows, () -> Cost.of(work.call()));
  }

  Benchmark measuredPeer(String name, long rows, Callable<Cost> work) {
    peers.add(new Peer(name, rows, work, new ArrayList<>()));
    return this;
  }

  public static Duration time(Action work) {
    long start = System.nanoTime();
    Unchecked.run(work);
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /** For a stock peer that now and then fails by itself. Only a run that succeeds is counted. */
  static <T> T firstSuccess(Callable<T> run) {
    for (int attempt = 1; ; attempt++) {
      try {
        return Unchecked.call(run);
      } catch (RuntimeException | Await.Hopeless e) {
        if (attempt == 10) {
          throw e;
        }
        String cause = e.toString().lines().findFirst().orElse("");
        System.out.println("The peer failed, and runs again: " + cause);
      }
    }
  }

  /** Runs the peers, prints a table, and returns each peer's median rows per second. */
  public Map<String, Double> run() {
    Console.heading(title);
    List<Result> results = measure();
    print(results);
    return results.stream().collect(Collectors.toMap(Result::name, Result::rate));
  }

  List<Result> measure() {
    for (int round = -warmUps; round < rounds; round++) {
      List<Peer> order = new ArrayList<>(peers);
      Collections.rotate(order, -round);
      for (Peer peer : order) {
        Unchecked.run(reset);
        Cost cost = Unchecked.call(peer.work());
        Unchecked.run(verify);
        String label = round < 0 ? "warm-up" : "round " + (round + 1);
        System.out.println(
            format("%s: %s (%,d), %.2f s", label, peer.name(), peer.rows(), cost.seconds()));
        if (round >= 0) {
          peer.costs().add(cost);
        }
      }
    }
    return rounds == 0 ? List.of() : peers.stream().map(this::result).toList();
  }

  private Result result(Peer peer) {
    List<Double> ratios =
        IntStream.range(0, rounds).mapToObj(i -> rate(peer, i) / rate(peers.get(0), i)).toList();
    return new Result(
        peer.name(), peer.rows(), peer.costs(), peers.size() > 1 ? ratios : List.of());
  }

  private static double rate(Peer peer, int round) {
    return peer.rows() / peer.costs().get(round).seconds();
  }

  /** Prints the medians as a table. A column that would be empty is left out. */
  static void print(List<Result> results) {
    Map<String, Function<Result, String>> columns = new LinkedHashMap<>();
    columns.put("Program", Result::name);
    columns.put("Rows", r -> format("%,d", r.rows()));
    columns.put("Seconds", r -> figure("%.2f", r.median(Cost::seconds)));
    columns.put("Rows/s", r -> r.rows() == 1 ? "" : figure("%,.0f", r.rate()));
    columns.put("Ratio", r -> r.ratios().isEmpty() ? "" : figure("%.2fx", median(r.ratios())));
    columns.put("Range", r -> range(r.ratios()));
    columns.put("Job's CPU, s", r -> figure("%.1f", r.median(Cost::jobCpu)));
    columns.put("MySQL's CPU, s", r -> figure("%.1f", r.median(Cost::serverCpu)));
    columns.put("Peak memory, MB", r -> figure("%,.0f", r.median(Cost::peakBytes) / 1e6));
    columns.put("Binary log, MB", r -> figure("%,.0f", r.median(Cost::logBytes) / 1e6));
    columns.put("Time over the small input's", r -> growth(r, results));
    columns.values().removeIf(cell -> results.stream().map(cell).allMatch(String::isEmpty));
    System.out.println();
    Console.table(
        List.copyOf(columns.keySet()),
        results.stream()
            .map(result -> Row.row(columns.values().stream().map(c -> c.apply(result)).toArray()))
            .toList());
  }

  private static String range(List<Double> ratios) {
    return ratios.size() < 2
        ? ""
        : format("%.2f-%.2f", Collections.min(ratios), Collections.max(ratios));
  }

  private static String growth(Result result, List<Result> results) {
    return results.stream()
        .filter(small -> small.name().equals(result.name()) && small.rows() < result.rows())
        .map(small -> figure("%.1fx", result.median(Cost::seconds) / small.median(Cost::seconds)))
        .findFirst()
        .orElse("");
  }

  private static String figure(String pattern, double value) {
    return Double.isNaN(value) ? "" : format(pattern, value);
  }

  private static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
