package dev.flinkmysql.project;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Keeps the main code's layout as a reader expects it. */
class StructureTest {
  private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
  private static final Pattern PACKAGE = Pattern.compile("dev\\.flinkmysql\\.([a-z0-9.]+)\\.[A-Z]");

  /** For each package below dev.flinkmysql, the others that its code names. */
  private static final Map<String, Set<String>> USES = new TreeMap<>();

  private static final List<Path> CLASSES = new ArrayList<>();

  @BeforeAll
  static void readSources() throws IOException {
    // A module that a user has copied beside these follows its owner's rules.
    for (String module :
        List.of("testkit", "common", "job-periodic", "job-2pc", "job-join", "job-sql")) {
      read(ROOT.resolve(module + "/src/main/java/dev/flinkmysql"));
    }
    assertThat(USES).containsKeys("common.write", "sql", "testkit");
  }

  private static void read(Path sources) throws IOException {
    try (Stream<Path> files = Files.walk(sources)) {
      for (Path file : files.filter(f -> f.toString().matches(".*/[A-Z]\\w*\\.java")).toList()) {
        String own = sources.relativize(file.getParent()).toString().replace('/', '.');
        Set<String> used = USES.computeIfAbsent(own, name -> new TreeSet<>());
        String code = Files.readString(file).replaceAll("(?s)/\\*\\*.*?\\*/", "");
        PACKAGE.matcher(code).results().forEach(match -> used.add(match.group(1)));
        used.remove(own);
        CLASSES.add(file);
      }
    }
  }

  @Test
  void noPackagesFormACycle() {
    assertThat(USES.keySet())
        .filteredOn(name -> reachedFrom(name).contains(name))
        .as("packages in a cycle, of %s", USES)
        .isEmpty();
  }

  @Test
  void valuesAndConnectionsKnowNothingOfKafka() {
    assertThat(reachedFrom("common.values")).doesNotContain("common.kafka");
  }

  @Test
  void aModuleUsesOnlyCommonAndSqlAlsoTheTwoConnectors() {
    List<String> edges = new ArrayList<>();
    USES.forEach((from, used) -> used.forEach(to -> edges.add(from + " -> " + to)));

    assertThat(edges)
        .allMatch(
            edge ->
                edge.matches("(\\w+)\\S* -> \\1\\b.*")
                    || edge.matches("(?!testkit)\\S+ -> common\\b.*")
                    || edge.matches("sql\\S* -> (twopc|join)\\.connector"));
  }

  @Test
  void aClassNameMeansOneThing() {
    assertThat(CLASSES.stream().collect(groupingBy(Path::getFileName)).values())
        .filteredOn(files -> files.size() > 1)
        .isEmpty();
  }

  @Test
  void theApiIsWhatTheManualLists() throws IOException {
    String page = Files.readString(ROOT.resolve("docs/libraries.md"));
    String section = page.split("(?m)^## The API$")[1].split("(?m)^## ")[0];
    List<String> listed =
        Pattern.compile("`([A-Z]\\w+)`").matcher(section).results().map(n -> n.group(1)).toList();

    Set<String> api = new TreeSet<>();
    for (Path file : CLASSES) {
      List<String> lines = Files.readAllLines(file);
      if (lines.stream().anyMatch(line -> line.startsWith("public "))
          && !lines.contains("@Internal")
          && !file.getParent().endsWith("lessons")) {
        api.add(file.getFileName().toString().replace(".java", ""));
      }
    }

    assertThat(api)
        .as("public types that are not marked @Internal")
        .containsExactlyInAnyOrderElementsOf(listed);
  }

  private static Set<String> reachedFrom(String start) {
    Set<String> reached = new TreeSet<>();
    Deque<String> next = new ArrayDeque<>(USES.get(start));
    while (!next.isEmpty()) {
      String name = next.pop();
      if (reached.add(name)) {
        next.addAll(USES.getOrDefault(name, Set.of()));
      }
    }
    return reached;
  }
}
