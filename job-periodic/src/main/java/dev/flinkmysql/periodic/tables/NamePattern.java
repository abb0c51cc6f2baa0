package dev.flinkmysql.periodic.tables;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One entry of a comma list: names joined by dots, in which {@code *} stands for any characters.
 * Inside backticks every character stands for itself.
 */
record NamePattern(String text, List<Part> parts) implements Serializable {
  private static final Pattern PART =
      Pattern.compile("\\G\\s*+(?:`((?:[^`]|``)+)`|([^`.,]*?))\\s*([.,]|\\z)");

  record Part(String name, boolean wild) implements Serializable {
    boolean matches(String other, boolean anyCase) {
      String regex =
          wild
              ? Arrays.stream(name.split("\\*", -1)).map(Pattern::quote).collect(joining(".*"))
              : Pattern.quote(name);
      return other.matches((anyCase ? "(?siu)" : "(?s)") + regex);
    }
  }

  /** Refuses an entry of more than {@code mostParts} parts. Empty entries are skipped. */
  static List<NamePattern> list(String option, String text, int mostParts, String forms) {
    List<NamePattern> patterns = new ArrayList<>();
    List<Part> parts = new ArrayList<>();
    Matcher part = PART.matcher(text);
    for (int start = 0; start < text.length(); ) {
      boolean found = part.find();
      String bare = found ? part.group(2) : "";
      boolean last = found && !part.group(3).equals(".");
      boolean empty = bare != null && bare.isEmpty();
      if (parts.size() == mostParts || (empty && !(last && parts.isEmpty()))) {
        throw new Refusal(
            "%s cannot be read from '%s' on. Write %s, with commas between them. A name that holds a dot or a comma needs backticks."
                .formatted(option, text.substring(start).strip(), forms));
      }
      if (!empty) {
        parts.add(
            bare == null
                ? new Part(part.group(1).replace("``", "`"), false)
                : new Part(bare, bare.contains("*")));
      }
      if (last) {
        if (!parts.isEmpty()) {
          String entry = text.substring(start, part.start(3)).strip();
          patterns.add(new NamePattern(entry, List.copyOf(parts)));
        }
        parts.clear();
        start = part.end();
      }
    }
    return patterns;
  }

  Part last() {
    return parts.get(parts.size() - 1);
  }

  /** All parts but the last. */
  NamePattern owner() {
    return new NamePattern(text, List.copyOf(parts.subList(0, parts.size() - 1)));
  }

  /** As TABLE or DATABASE.TABLE, in any letter case. */
  boolean matchesTable(TableName table) {
    return (parts.size() == 1
            || (parts.size() == 2 && parts.get(0).name().equalsIgnoreCase(table.database())))
        && last().matches(table.name(), true);
  }

  /** As TABLE.COLUMN or DATABASE.TABLE.COLUMN, in any letter case. */
  boolean matchesColumn(TableName table, String column) {
    return owner().matchesTable(table) && last().matches(column, true);
  }
}
