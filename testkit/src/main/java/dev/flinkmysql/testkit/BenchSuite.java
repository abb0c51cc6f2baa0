package dev.flinkmysql.testkit;

import dev.flinkmysql.testkit.Benchmark.Result;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * The cases of one job's benchmark, and the command line of {@code bin/bench}. A case runs on a
 * small input and on one that is ten times as large, and prints one table.
 */
@Internal
public final class BenchSuite {
  private static final int WARM_UP_ROWS = 1_000;
  private static final String USAGE =
      """
      Usage: bin/bench [JOB [CASE]...] [--rows N] [--rounds N] [--small | --large] [--all]
        --rows N     the size of the large input. The small input is a tenth of it.
        --rounds N   how often each program is timed. The default is once.
        --small      only the small input
        --large      only the large input
        --all        also the cases that run only by name
      """;

  /** When a case runs, and on which inputs. */
  public enum Kind {
    DEFAULT,
    DEFAULT_ONE_SIZE,
    NAMED,
    NAMED_ONE_SIZE;

    boolean runsByDefault() {
      return this == DEFAULT || this == DEFAULT_ONE_SIZE;
    }
  }

  record Case(
      String name,
      Kind kind,
      int rows,
      String title,
      ThrowingConsumer<BenchTrial, Exception> body) {}

  /** What the command line asks for. With 0 rows, each case has its own size. */
  record Request(List<Case> cases, int rows, int rounds, boolean small, boolean large) {
    List<Integer> sizes(Case of) {
      int most = rows > 0 ? rows : of.rows();
      int tenth = Math.max(1, most / 10);
      if (small != large) {
        return List.of(small ? tenth : most);
      }
      boolean both = of.kind() == Kind.DEFAULT || of.kind() == Kind.NAMED;
      return both ? List.of(tenth, most) : List.of(most);
    }
  }

  private final String job;
  private final Map<String, Case> cases = new LinkedHashMap<>();
  private List<String> warmUps = List.of();

  public BenchSuite(String job) {
    this.job = job;
  }

  /** Adds a case, whose large input has this many rows. Its body adds programs to the trial. */
  public BenchSuite add(
      String name,
      Kind kind,
      int rows,
      String title,
      ThrowingConsumer<BenchTrial, Exception> body) {
    cases.put(name, new Case(name, kind, rows, title, body));
    return this;
  }

  /**
   * Our programs in these cases first run once, untimed and on a tiny input. So what bin/run
   * prepares at its first start is there, as it is for a user.
   */
  public BenchSuite warmUpWith(String... names) {
    warmUps = List.of(names);
    return this;
  }

  /** Runs the cases that the arguments choose, and ends the JVM. */
  public void run(String[] args) {
    System.exit(statusOf(List.of(args)));
  }

  private int statusOf(List<String> args) {
    if (args.contains("--help")) {
      System.out.println(help());
      return 0;
    }
    Request request;
    try {
      request = parse(args);
    } catch (IllegalArgumentException e) {
      System.err.println(e.getMessage() + "\n" + help());
      return 2;
    }
    long start = System.nanoTime();
    List<String> failed = new ArrayList<>();
    // The inputs that the cases share go with the servers, when this JVM ends.
    Map<Object, Object> inputs = new LinkedHashMap<>();
    try (MySqlServer server = BenchTrial.startServer()) {
      for (String name : warmUps) {
        Case warmUp = caseNamed(name);
        if (!passes(() -> new BenchTrial(server, inputs, WARM_UP_ROWS, 0, true).run(warmUp))) {
          failed.add("the warm-up with " + name);
        }
      }
      for (Case next : request.cases()) {
        if (!passes(() -> runCase(next, request, server, inputs))) {
          failed.add(next.name());
        }
      }
    }
    System.out.printf(
        Locale.ROOT,
        "%nThe benchmark of job-%s took %.1f minutes. %s%n",
        job,
        (System.nanoTime() - start) / 60e9,
        failed.isEmpty()
            ? "Every result was right."
            : "These FAILED: " + String.join(", ", failed));
    return failed.isEmpty() ? 0 : 1;
  }

  private void runCase(Case next, Request request, MySqlServer server, Map<Object, Object> inputs)
      throws Exception {
    Console.heading(job + " " + next.name() + ": " + next.title());
    List<Result> results = new ArrayList<>();
    try {
      for (int rows : request.sizes(next)) {
        boolean cold = results.isEmpty();
        results.addAll(new BenchTrial(server, inputs, rows, request.rounds(), cold).run(next));
      }
    } finally {
      if (!results.isEmpty()) {
        Benchmark.print(results);
      }
    }
  }

  /** One case that fails must not cost the figures of the others. */
  private static boolean passes(Action work) {
    try {
      work.run();
      return true;
    } catch (Exception | AssertionError e) {
      e.printStackTrace(System.out);
      return false;
    }
  }

  Request parse(List<String> args) {
    List<Case> chosen = new ArrayList<>();
    int rows = 0;
    int rounds = 1;
    for (Iterator<String> rest = args.iterator(); rest.hasNext(); ) {
      String arg = rest.next();
      switch (arg) {
        case "--rows" -> rows = number(arg, rest);
        case "--rounds" -> rounds = number(arg, rest);
        case "--all" -> chosen.addAll(cases.values());
        case "--small", "--large" -> {}
        default -> chosen.add(caseNamed(arg));
      }
    }
    if (chosen.isEmpty()) {
      cases.values().stream().filter(each -> each.kind().runsByDefault()).forEach(chosen::add);
    }
    return new Request(chosen, rows, rounds, args.contains("--small"), args.contains("--large"));
  }

  private Case caseNamed(String name) {
    Case found = cases.get(name);
    if (found == null) {
      throw new IllegalArgumentException("There is no case or option '" + name + "'.");
    }
    return found;
  }

  private static int number(String option, Iterator<String> rest) {
    String value = rest.hasNext() ? rest.next() : "";
    if (!value.matches("[1-9]\\d{0,8}")) {
      throw new IllegalArgumentException(option + " needs a positive number, such as 5.");
    }
    return Integer.parseInt(value);
  }

  private String help() {
    return USAGE
        + "\nThe cases of job-"
        + job
        + ":\n"
        + Console.format(
            List.of("Case", "Runs", "Large input", "Work"),
            cases.values().stream()
                .map(
                    each ->
                        Row.row(
                            each.name(),
                            each.kind().runsByDefault() ? "by default" : "by name",
                            String.format(Locale.ROOT, "%,d", each.rows()),
                            each.title()))
                .toList());
  }
}
