package dev.flinkmysql.testkit;

import dev.flinkmysql.testkit.BenchOrders.Shape;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/**
 * One case of a {@link BenchSuite} at one size. The case adds its programs, which run when it has
 * returned. Ratios are to the first program. Each program checks its own result.
 */
@Internal
public final class BenchTrial {
  private final MySqlServer server;
  private final Map<Object, Object> inputs;
  private final int rows;
  private final int rounds;
  private final boolean cold;
  private final Benchmark benchmark;
  private final Deque<AutoCloseable> owned = new ArrayDeque<>();

  /** A trial of 0 rounds is a warm-up. The first trial of a case is cold. */
  BenchTrial(MySqlServer server, Map<Object, Object> inputs, int rows, int rounds, boolean cold) {
    this.server = server;
    this.inputs = inputs;
    this.rows = rows;
    this.rounds = rounds;
    this.cold = cold;
    benchmark = new Benchmark("", rows).rounds(rounds == 0 ? 1 : 0, rounds).verify(() -> {});
  }

  /** A server that has MySQL's defaults, except that its buffer pool holds the tables. */
  public static MySqlServer startServer() {
    return MySqlServer.start("--innodb-buffer-pool-size=2G");
  }

  public MySqlServer server() {
    return server;
  }

  public int rows() {
    return rows;
  }

  /** An input that is made once for each key, and that later cases get too. */
  public <T> T shared(Class<T> type, Object key, Supplier<T> make) {
    return type.cast(inputs.computeIfAbsent(List.of(type, key), unused -> make.get()));
  }

  public BenchOrders orders(Shape shape, int count) {
    return shared(
        BenchOrders.class, List.of(shape, count), () -> new BenchOrders(server, shape, count));
  }

  public BenchOrders orders() {
    return orders(Shape.PLAIN, rows);
  }

  /** Closes the resource after this trial. */
  public <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  /** For programs that run in this JVM. They get an untimed round before the first timed one. */
  public void warmUpThisJvm() {
    benchmark.rounds(cold ? 1 : 0, rounds);
  }

  /** Adds a program of this project. */
  public void ours(String name, long count, Callable<Cost> run) {
    benchmark.measuredPeer(name, count, run);
  }

  public void ours(
      String name, BenchTarget target, Function<BenchRun, ChildProcess.Builder> program) {
    ours(name, target.rows(), () -> target.time(program));
  }

  /** Adds another way to do the work. If it fails by itself, it runs again. */
  public void peer(String name, long count, Callable<Cost> run) {
    if (rounds > 0) {
      benchmark.measuredPeer(name, count, () -> Benchmark.firstSuccess(run));
    }
  }

  public void peer(
      String name, BenchTarget target, Function<BenchRun, ChildProcess.Builder> program) {
    peer(name, target.rows(), () -> target.time(program));
  }

  /** Prints what a reader of the table must know. */
  public void note(String text) {
    if (rounds > 0) {
      System.out.println(text);
    }
  }

  List<Benchmark.Result> run(BenchSuite.Case of) throws Exception {
    try {
      of.body().accept(this);
      return benchmark.measure();
    } finally {
      IOUtils.closeAllQuietly(owned);
    }
  }
}
