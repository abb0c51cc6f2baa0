package dev.flinkmysql.project;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Markdown page. */
record Page(Path file, String text) {
  private static final Pattern FENCED = Pattern.compile("(?ms)^ *```[^\\n]*\\n(.*?)^ *```");
  private static final Pattern INDENTED_OR_INLINE = Pattern.compile("(?m)^ {4}(.+)|`([^`\\n]+)`");
  private static final Pattern LINK = Pattern.compile("\\[([^\\]]*)]\\(([^)\\s]+)\\)");
  private static final Pattern LINK_DEFINITION = Pattern.compile("(?m)^\\[([^\\]]+)]: +(\\S+)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ +(.+)");

  /** A link's text that is a method's name, alone or after its class's. */
  private static final Pattern METHOD =
      Pattern.compile("`?(?:[A-Z]\\w*[.#])?([a-z]+[A-Z]\\w*)(?:\\(\\))?`?");

  static Page read(Path file) {
    try {
      return new Page(file, Files.readString(file));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<Page> allUnder(Path root) throws IOException {
    List<Page> pages = new ArrayList<>();
    Files.walkFileTree(
        root,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            return folder.endsWith("target") || folder.endsWith(".git")
                ? FileVisitResult.SKIP_SUBTREE
                : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (file.toString().endsWith(".md")) {
              pages.add(read(file));
            }
            return FileVisitResult.CONTINUE;
          }
        });
    return pages;
  }

  /** The lines of code blocks, with continued lines joined, and the code spans. */
  Stream<String> code() {
    return Stream.concat(
        FENCED.matcher(text).results().flatMap(block -> joined(block.group(1)).lines()),
        INDENTED_OR_INLINE
            .matcher(joined(prose()))
            .results()
            .map(code -> code.group(code.group(1) == null ? 2 : 1)));
  }

  private static String joined(String lines) {
    return lines.replaceAll("\\\\\\R", " ");
  }

  /** The links within the project whose file, heading or named method does not exist. */
  List<String> brokenLinks() {
    return Stream.of(LINK, LINK_DEFINITION)
        .flatMap(pattern -> pattern.matcher(prose()).results())
        .filter(link -> !holds(link.group(1), URI.create(link.group(2))))
        .map(MatchResult::group)
        .toList();
  }

  private boolean holds(String label, URI link) {
    if (link.isAbsolute()) {
      return true;
    }
    Path target = link.getPath().isEmpty() ? file : file.resolveSibling(link.getPath());
    if (!Files.exists(target)) {
      return false;
    }
    if (link.getFragment() != null) {
      // A line number in code would be wrong after the next edit.
      return target.toString().endsWith(".md")
          && read(target).anchors().contains(link.getFragment());
    }
    return !target.toString().endsWith(".java")
        || !METHOD.matcher(label).matches()
        || read(target).text().contains(" " + METHOD.matcher(label).replaceFirst("$1") + "(");
  }

  /** As GitHub derives them from headings. */
  private Set<String> anchors() {
    Set<String> anchors = new HashSet<>();
    for (MatchResult heading : HEADING.matcher(prose()).results().toList()) {
      String anchor =
          LINK.matcher(heading.group(1).strip())
              .replaceAll("$1")
              .toLowerCase(Locale.ROOT)
              .replaceAll("[^\\p{L}\\p{N} _-]", "")
              .replace(' ', '-');
      String unique = anchor;
      for (int repeat = 1; !anchors.add(unique); repeat++) {
        unique = anchor + "-" + repeat;
      }
    }
    return anchors;
  }

  private String prose() {
    return FENCED.matcher(text).replaceAll("");
  }

  @Override
  public String toString() {
    return file.toString();
  }
}
