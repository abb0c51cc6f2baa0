package dev.flinkmysql.sql.run;

import java.io.PrintStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Prints rows as an aligned table. Unlike Flink's own print, it cuts no value short.
 *
 * @param changelog whether the table gets a first column with +I, -U, +U or -D
 */
record ResultTable(PrintStream out, ZoneId zone, boolean changelog) {
  /** The rows that are held back to size the columns. A longer value after them widens its own. */
  private static final int SAMPLE_CHARS = 1 << 20;

  private static final Pattern WIDE =
      Pattern.compile(
          "[\\p{IsHan}\\p{IsHangul}\\u3000-\\u30FF\\uFF01-\\uFF60\\uFFE0-\\uFFE6\\x{1F300}-\\x{1FAFF}]");
  private static final Pattern INVISIBLE = Pattern.compile("[\\p{Mn}\\p{Cf}]");

  /** The rows of a stream cannot wait: its columns are sized by the first alone. */
  void print(List<String> columns, Iterator<Row> rows, boolean endless) {
    List<String> header = new ArrayList<>(changelog ? List.of("op") : List.of());
    header.addAll(columns);
    int[] widths = header.stream().mapToInt(ResultTable::width).toArray();
    List<List<String>> sample = new ArrayList<>();
    for (long chars = 0; chars < (endless ? 1 : SAMPLE_CHARS) && rows.hasNext(); ) {
      List<String> cells = cells(rows.next());
      widen(widths, cells);
      sample.add(cells);
      chars += cells.stream().mapToInt(cell -> cell.length() + 8).sum();
    }
    border(widths);
    line(widths, header);
    border(widths);
    sample.forEach(cells -> line(widths, cells));
    long count = sample.size();
    for (; rows.hasNext(); count++) {
      line(widths, cells(rows.next()));
    }
    border(widths);
    out.println(count + (count == 1 ? " row" : " rows"));
  }

  private List<String> cells(Row row) {
    List<String> cells = new ArrayList<>();
    if (changelog) {
      cells.add(row.getKind().shortString());
    }
    for (int i = 0; i < row.getArity(); i++) {
      // A value must not break its line, or steer the terminal.
      cells.add(
          text(row.getField(i))
              .replace("\n", "\\n")
              .replace("\t", "\\t")
              .replace("\r", "\\r")
              .replaceAll("\\p{Cc}", "\uFFFD"));
    }
    return cells;
  }

  private String text(@Nullable Object value) {
    if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof Instant instant) {
      return text(LocalDateTime.ofInstant(instant, zone));
    } else if (value instanceof LocalDateTime time) {
      return time.toLocalDate() + " " + text(time.toLocalTime());
    } else if (value instanceof LocalTime time) {
      return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    } else if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().withUpperCase().formatHex(bytes);
    } else if (value instanceof Object[] array) {
      return Arrays.stream(array).map(this::text).toList().toString();
    }
    return value == null ? "NULL" : value.toString();
  }

  private void line(int[] widths, List<String> cells) {
    widen(widths, cells);
    StringBuilder line = new StringBuilder("|");
    for (int i = 0; i < widths.length; i++) {
      line.append(' ')
          .append(cells.get(i))
          .append(" ".repeat(widths[i] - width(cells.get(i))))
          .append(" |");
    }
    out.println(line);
  }

  private void border(int[] widths) {
    Arrays.stream(widths).forEach(width -> out.print("+" + "-".repeat(width + 2)));
    out.println("+");
  }

  private static void widen(int[] widths, List<String> cells) {
    Arrays.setAll(widths, i -> Math.max(widths[i], width(cells.get(i))));
  }

  /** In a terminal's cells: two for Chinese, Japanese, Korean and emoji, none for an accent. */
  private static int width(String text) {
    long extra = WIDE.matcher(text).results().count() - INVISIBLE.matcher(text).results().count();
    return text.codePointCount(0, text.length()) + (int) extra;
  }
}
