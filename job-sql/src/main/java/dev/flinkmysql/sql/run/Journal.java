package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.launch.StateDirectory;
import dev.flinkmysql.sql.usage.Usage;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far a script has got: a file in the state folder, with one fact a line. A stream under
 * bin/run keeps it beside its checkpoints, to skip the INSERTs that have finished. A script with no
 * stream always runs whole, and keeps it only to know whether that would add rows twice. Any other
 * journal lasts only as long as the run.
 */
final class Journal implements AutoCloseable {
  private static final String JOB = "sql";
  private static final String FILE = "journal";

  private final @Nullable StateDirectory state;
  private final List<Step> steps;

  /** The identity of the state folder, then the routes of the stream. */
  private final List<String> header;

  private final String script;
  private final Set<String> facts = new LinkedHashSet<>();

  private Journal(
      @Nullable StateDirectory state, List<Step> steps, List<String> header, String script)
      throws IOException {
    this.state = state;
    this.steps = steps;
    this.header = header;
    this.script = "script " + Digest.of(script);
    if (state != null) {
      facts.addAll(lines(state.file(FILE)));
      // If an earlier run had this run's number, it left no checkpoint. So the savepoint that it
      // started from has yet to be restored.
      facts.removeIf(fact -> fact.startsWith("from ") && fact.endsWith(thisRun()));
    }
  }

  /**
   * A stream finds its folder by any one route, from a topic to a table, that it shares with the
   * run that made it. So the script may move, and gain an INSERT. A script without a stream is
   * known by all of its INSERTs.
   *
   * @param durable whether the journal outlives this run
   */
  static Journal open(Options options, List<Step> steps, StreamJob stream, boolean durable)
      throws IOException {
    List<String> inserts =
        steps.stream().filter(Step::isBoundedInsert).map(Step::fingerprintWithViews).toList();
    String script =
        String.valueOf(Path.of(options.find(SqlOptions.FILE).orElse("--execute")).getFileName());
    if (!durable) {
      return new Journal(null, steps, List.of(), script);
    }
    Path root = Path.of(options.get(LaunchOptions.STATE_DIR));
    List<String> routes = stream.routes().stream().map(route -> "route " + route).toList();
    String identity =
        identitySharing(root, routes)
            .orElse("identity " + Digest.of(stream.isEmpty() ? inserts : routes));
    List<String> header = Stream.concat(Stream.of(identity), routes.stream()).toList();
    return new Journal(StateDirectory.lock(root, JOB, identity), steps, header, script);
  }

  private static Optional<String> identitySharing(Path root, List<String> routes)
      throws IOException {
    if (routes.isEmpty() || !Files.isDirectory(root)) {
      return Optional.empty();
    }
    List<Path> matches = new ArrayList<>();
    try (DirectoryStream<Path> folders = Files.newDirectoryStream(root, JOB + "-*")) {
      for (Path folder : folders) {
        if (!Collections.disjoint(lines(folder.resolve(FILE)), routes)) {
          matches.add(folder);
        }
      }
    }
    if (matches.size() > 1) {
      throw new Refusal(
          """
          This script's streams have run as separate scripts, and their states cannot be joined: %s.
          Keep the scripts apart, or delete those folders and pass --rebuild."""
              .formatted(matches));
    }
    return matches.isEmpty()
        ? Optional.empty()
        : lines(matches.get(0).resolve(FILE)).stream().findFirst();
  }

  private static List<String> lines(Path file) throws IOException {
    return Files.exists(file) ? Files.readAllLines(file) : List.of();
  }

  Optional<StateDirectory> stateDirectory() {
    return Optional.ofNullable(state);
  }

  /** A savepoint that the user names is restored once. After that, the folder's state is newer. */
  Optional<String> stateToRestore(Optional<String> savepoint) {
    Optional<String> own =
        stateDirectory().flatMap(StateDirectory::newest).map(StateDirectory::uri);
    if (isYetToRestore(savepoint)) {
      return savepoint;
    }
    // A script may be renamed or edited. If both its name and a stream differ, it is another
    // script.
    if (own.isPresent() && !facts.contains(script) && !facts.containsAll(streams())) {
      throw new Refusal(
          """
          Another script writes the same topic to the same table, and has its state in %s.
          To run both, give this one's target the option 'sink.name', or pass another --state.dir.
          If it is that script, renamed and edited, run it once under its old name, with --rebuild if its result has changed."""
              .formatted(own.get()));
    }
    return own;
  }

  /** Call it when nothing can refuse the run any more, and before the first row is written. */
  void begin(Optional<String> savepoint) throws IOException {
    if (isYetToRestore(savepoint)) {
      // The folder's own state stays until this run has a checkpoint: the savepoint may be unfit.
      facts.add(from(savepoint.orElseThrow()) + thisRun());
      steps.stream()
          .filter(Step::isBoundedInsert)
          .forEach(insert -> facts.add(finishedInSavepoint(insert) + thisRun()));
    }
    facts.removeIf(fact -> fact.startsWith("route "));
    facts.add(script);
    facts.addAll(streams());
    save();
  }

  /** If the journal is lost, a stream that has run proves that the INSERTs before it finished. */
  void recallAppends() {
    if (facts.isEmpty()) {
      steps.stream().filter(Journal::wouldDouble).forEach(insert -> facts.add(finished(insert)));
    }
  }

  /** An INSERT whose tables are all empty is new, or the user has emptied them. */
  private static boolean wouldDouble(Step step) {
    List<Usage.Written> tables = step.usage().written();
    return step.appends() && (tables.isEmpty() || tables.stream().anyMatch(EmptyStart::hasRows));
  }

  boolean skips(Step insert) {
    return !streams().isEmpty() && hasFinished(insert);
  }

  /** Refuses a run that would repeat an INSERT whose rows an unfinished run has left behind. */
  void requireNoCommittedAppends() {
    if (state != null && !committedAppends().isEmpty()) {
      throw new Refusal(
          """
          An earlier run did not finish. The INSERT at %s may have committed rows, and this run would add them twice.
          Look at its target. If all of its rows are there, you can take that INSERT out of the script.
          To run it again, remove the rows that you do not want twice, and %s."""
              .formatted(
                  committedAppends(),
                  streams().isEmpty() ? "pass --fresh once" : "delete " + state.file("commit-*")));
    }
  }

  /** The places of the INSERTs that may have committed rows and would run again, or else "". */
  String committedAppends() {
    return steps.stream()
        .filter(step -> step.appends() && !skips(step))
        .filter(step -> hasFinished(step) || commitMarker(step).filter(Files::exists).isPresent())
        .map(step -> step.statement().place())
        .collect(Collectors.joining(" and "));
  }

  /**
   * This file is made before the commit, as a kill can come before the journal notes the INSERT.
   */
  Optional<Path> commitMarker(Step insert) {
    return stateDirectory()
        .filter(folder -> insert.appends())
        .map(folder -> folder.file("commit-" + Digest.of(finished(insert))));
  }

  void deleteCommitMarker(Step insert) {
    commitMarker(insert).ifPresent(marker -> marker.toFile().delete());
  }

  private boolean hasFinished(Step insert) {
    return facts.contains(finished(insert))
        || facts.stream().anyMatch(fact -> fact.startsWith(finishedInSavepoint(insert)));
  }

  void noteFinished(Step insert) throws IOException {
    facts.add(finished(insert));
    save();
  }

  /** A rebuild is only for streams, so it adds no row of a finished INSERT again. */
  void startOver(boolean rebuild) throws IOException {
    List<Step> kept =
        steps.stream().filter(step -> rebuild && hasFinished(step) && wouldDouble(step)).toList();
    facts.clear();
    kept.forEach(insert -> facts.add(finished(insert)));
    if (state != null) {
      state.startOver();
    }
    steps.forEach(this::deleteCommitMarker);
  }

  void delete() throws IOException {
    if (state != null) {
      state.delete();
    }
  }

  @Override
  public void close() throws IOException {
    if (state != null) {
      state.close();
    }
  }

  /**
   * The line for a finished INSERT. It has a number, as a script may hold the same INSERT twice.
   */
  private String finished(Step insert) {
    String fingerprint = insert.fingerprintWithViews();
    long earlier =
        steps.stream()
            .takeWhile(step -> !step.equals(insert))
            .filter(
                step -> step.isBoundedInsert() && step.fingerprintWithViews().equals(fingerprint))
            .count();
    return "finished " + fingerprint + " " + earlier;
  }

  /** A line that begins with "from" counts only once the run that wrote it has a checkpoint. */
  private String finishedInSavepoint(Step insert) {
    return "from savepoint (" + finished(insert) + ")";
  }

  private List<String> streams() {
    return steps.stream()
        .filter(Step::isStreamingInsert)
        .map(step -> "stream " + step.fingerprint())
        .toList();
  }

  private boolean isYetToRestore(Optional<String> savepoint) {
    return savepoint.isPresent()
        && (stateDirectory().flatMap(StateDirectory::newest).isEmpty()
            || facts.stream().noneMatch(fact -> fact.startsWith(from(savepoint.get()))));
  }

  private String thisRun() {
    return state == null ? "" : " " + state.thisRun().getFileName();
  }

  private static String from(String savepoint) {
    return "from " + Digest.of(savepoint);
  }

  /** Replaces the file by a rename, so that a kill leaves either the old file or the new one. */
  private void save() throws IOException {
    if (state != null) {
      Path draft = state.file(FILE + ".new");
      Files.write(
          draft,
          Stream.concat(header.stream(), facts.stream()).distinct().toList(),
          StandardOpenOption.CREATE,
          StandardOpenOption.TRUNCATE_EXISTING,
          StandardOpenOption.SYNC);
      Files.move(draft, state.file(FILE), StandardCopyOption.ATOMIC_MOVE);
    }
  }
}
