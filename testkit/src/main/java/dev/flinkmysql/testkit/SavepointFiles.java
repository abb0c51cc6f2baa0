package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.net.URI;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Keeps a savepoint among a project's test resources, to hold later versions to it. */
public final class SavepointFiles {
  /** Stands for the topic's id, which Kafka chooses anew for each test. It has the same length. */
  public static final String TOPIC_ID = "TOPIC_ID_OF_A_FIXTURE_";

  private SavepointFiles() {}

  /**
   * Copies a job's savepoint or checkpoint into a folder, without its topic's id and its own path.
   */
  public static void keep(String savepoint, Topic topic, Path fixture) throws IOException {
    Path folder = Path.of(URI.create(savepoint));
    // Small state lies inside _metadata, under names that hold the folder but are never opened.
    String blank = "x".repeat(folder.toString().length());
    copy(
        folder,
        fixture,
        bytes -> bytes.replace(topic.id(), TOPIC_ID).replace(folder.toString(), blank));
  }

  /** Copies a kept savepoint so that it belongs to this topic, and returns the copy's path. */
  public static String restorable(Path fixture, Topic topic, Path copy) throws IOException {
    copy(fixture, copy, bytes -> replaceId(bytes, TOPIC_ID, topic.id()));
    return copy.toString();
  }

  /**
   * The statements that make the database's tables and rows again, without the topic's id. Text
   * that reads like a binary value, such as 0xCAFE, is taken for one.
   */
  public static List<String> dump(Database db, Topic topic) {
    List<String> statements = new ArrayList<>();
    for (String table : db.query("SHOW TABLES").column()) {
      String name = SqlScript.quote(table);
      String create = db.query("SHOW CREATE TABLE " + name).rows().get(0).get(1) + ";";
      statements.add(create.replaceFirst("TABLE", "TABLE IF NOT EXISTS"));
      for (Row row : db.table(table).rows()) {
        String values = row.values().stream().map(SavepointFiles::literal).collect(joining(", "));
        statements.add("INSERT INTO %s VALUES (%s);".formatted(name, values));
      }
    }
    String id = topic.id();
    return statements.stream().map(statement -> replaceId(statement, id, TOPIC_ID)).toList();
  }

  private static String literal(@Nullable String value) {
    if (value == null) {
      return "NULL";
    }
    return value.matches("0x\\p{XDigit}*")
        ? "X'" + value.substring(2) + "'"
        : "'" + value.replace("\\", "\\\\").replace("'", "''").replace("\r", "\\r") + "'";
  }

  /** The id also stands inside a staged batch, which a dump holds in hex. */
  private static String replaceId(String bytes, String old, String id) {
    HexFormat hex = HexFormat.of().withUpperCase();
    return bytes
        .replace(old, id)
        .replace(hex.formatHex(old.getBytes(ISO_8859_1)), hex.formatHex(id.getBytes(ISO_8859_1)));
  }

  private static void copy(Path from, Path to, UnaryOperator<String> change) throws IOException {
    Files.createDirectories(to);
    try (DirectoryStream<Path> files = Files.newDirectoryStream(from)) {
      for (Path file : files) {
        Files.writeString(
            to.resolve(file.getFileName()),
            change.apply(Files.readString(file, ISO_8859_1)),
            ISO_8859_1,
            StandardOpenOption.CREATE_NEW);
      }
    }
  }
}
