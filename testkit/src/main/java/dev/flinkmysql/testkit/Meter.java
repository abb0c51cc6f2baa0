package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * Measures the {@link Cost} of whole processes, from the moment that the meter is made. CPU and
 * memory come from Linux's /proc, so they are unknown on other systems. So is the CPU of a server
 * in a container.
 */
@Internal
public final class Meter {
  private static final Duration PATIENCE = Duration.ofMinutes(15);
  private static final boolean LINUX = Files.exists(Path.of("/proc/self/stat"));
  private static final Pattern PEAK = Pattern.compile("VmHWM:\\s*(\\d+) kB");
  private static final long THIS_JVM = ProcessHandle.current().pid();
  private static final double TICKS_PER_SECOND = 100;

  /** In /proc/PID/stat, after the name: where a process's own user and system time stand. */
  private static final int OWN = 11;

  /** The same for the children that have ended. */
  private static final int ENDED_CHILDREN = 13;

  private final MySqlServer server;
  private final long serverPid;
  private final List<ChildProcess> processes;
  private final double logBytesBefore;
  private final double jobCpuBefore;
  private final double serverCpuBefore;
  private final long start;
  private double peakBytes;

  /** Also counts what these processes, which are running already, use from now on. */
  public Meter(MySqlServer server, List<ChildProcess> running) {
    this.server = server;
    serverPid = pidOf(server);
    processes = new ArrayList<>(running);
    logBytesBefore = logBytes();
    jobCpuBefore = jobCpu();
    serverCpuBefore = serverCpu();
    start = System.nanoTime();
  }

  /** The cost of a program from its start until it exits, which it must do with status 0. */
  public static Cost untilExit(MySqlServer server, ChildProcess.Builder program) {
    Meter meter = new Meter(server, List.of());
    try (ChildProcess process = meter.start(program)) {
      return meter.until(() -> !process.isAlive());
    }
  }

  /** The cost of work in this JVM. Its memory cannot be told from that of the benchmark. */
  public static Cost inThisJvm(MySqlServer server, Action work) {
    Meter meter = new Meter(server, List.of());
    double before = cpu(THIS_JVM, OWN);
    Unchecked.run(work);
    double used = cpu(THIS_JVM, OWN) - before;
    Cost cost = meter.read();
    return new Cost(cost.seconds(), used, cost.serverCpu(), Double.NaN, cost.logBytes());
  }

  /** Starts a process, and counts what it uses. */
  public ChildProcess start(ChildProcess.Builder program) {
    ChildProcess process = program.start();
    processes.add(process);
    return process;
  }

  /**
   * Returns the cost so far, once the condition holds. It asks ten times a second, and at once when
   * a process ends. It fails if a process has failed.
   */
  public Cost until(Callable<Boolean> done) {
    while (true) {
      long peak = tree().mapToLong(Meter::peakBytesOf).sum();
      peakBytes = LINUX ? Math.max(peakBytes, (double) peak) : Double.NaN;
      long alive = alive();
      boolean finished = Unchecked.call(done);
      for (ChildProcess process : processes) {
        if (!process.isAlive() && process.awaitExit() != 0) {
          throw new Await.Hopeless(process.toString());
        }
      }
      if (finished) {
        return read();
      }
      if (System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new AssertionError("Gave up after " + PATIENCE.toMinutes() + " min. " + processes);
      }
      for (int i = 0; i < 10 && alive() == alive; i++) {
        Unchecked.run(() -> Thread.sleep(10));
      }
    }
  }

  private long alive() {
    return processes.stream().filter(ChildProcess::isAlive).count();
  }

  private Cost read() {
    return new Cost(
        (System.nanoTime() - start) / 1e9,
        jobCpu() - jobCpuBefore,
        serverCpu() - serverCpuBefore,
        peakBytes,
        logBytes() - logBytesBefore);
  }

  /** The time of a process that has ended passes to its parent, and in the end to this JVM. */
  private double jobCpu() {
    return cpu(THIS_JVM, ENDED_CHILDREN)
        + tree().mapToDouble(pid -> cpu(pid, OWN) + cpu(pid, ENDED_CHILDREN)).sum();
  }

  private double serverCpu() {
    return serverPid == 0 ? Double.NaN : cpu(serverPid, OWN);
  }

  private double logBytes() {
    return server.query("SHOW BINARY LOGS").rows().stream()
        .mapToDouble(log -> Double.parseDouble(Objects.requireNonNull(log.get(1))))
        .sum();
  }

  private Stream<Long> tree() {
    return processes.stream()
        .filter(ChildProcess::isAlive)
        .flatMap(process -> ProcessHandle.of(process.pid()).stream())
        .flatMap(process -> Stream.concat(Stream.of(process), process.descendants()))
        .map(ProcessHandle::pid);
  }

  private static long pidOf(MySqlServer server) {
    if (Backend.get() != Backend.LOCAL) {
      return 0;
    }
    Path file = Path.of(server.query("SELECT @@pid_file").text());
    return Long.parseLong(Unchecked.call(() -> Files.readString(file)).strip());
  }

  private static double cpu(long pid, int field) {
    String stat = proc(pid, "stat");
    if (stat.isEmpty()) {
      return LINUX ? 0 : Double.NaN;
    }
    String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
    return (Long.parseLong(fields[field]) + Long.parseLong(fields[field + 1])) / TICKS_PER_SECOND;
  }

  private static long peakBytesOf(long pid) {
    Matcher peak = PEAK.matcher(proc(pid, "status"));
    return peak.find() ? Long.parseLong(peak.group(1)) * 1024 : 0;
  }

  private static String proc(long pid, String file) {
    try {
      return Files.readString(Path.of("/proc", Long.toString(pid), file), ISO_8859_1);
    } catch (IOException ended) {
      return "";
    }
  }
}
