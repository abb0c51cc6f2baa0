package dev.flinkmysql.twopc;

import static dev.flinkmysql.common.config.OptionKinds.flag;
import static dev.flinkmysql.common.config.OptionKinds.text;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.twopc.sink.SinkHistory;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.jspecify.annotations.Nullable;

/**
 * The job's options about MySQL, parsed. {@code KafkaTopic} parses those about Kafka.
 *
 * @param columns empty if the job writes all columns
 * @param upsert null if the job appends
 */
record SinkOptions(
    MySql mysql,
    TableName table,
    String name,
    List<String> columns,
    @Nullable String offsetColumn,
    @Nullable EpochUnit epochUnit,
    @Nullable Upsert upsert,
    boolean writeAhead) {

  enum Mode {
    APPEND,
    UPSERT;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static final ConfigOption<String> TABLE =
      text("target.table", "The table that gets the rows. It must exist.");

  static final ConfigOption<String> COLUMNS =
      text(
          "target.columns",
          "The columns to write, separated by commas. By default, the job writes all columns except a hidden key such as my_row_id. An upsert then changes only the columns for which a message has had a field.");

  static final ConfigOption<String> OFFSET_COLUMN =
      text(
          "target.offset-column",
          "A column in which the job stores the Kafka offset of each message.");

  static final ConfigOption<String> NAME =
      text(
          "sink.name",
          "The name under which MySQL records what has been written. The default is TOPIC>TABLE.");

  static final ConfigOption<Mode> MODE =
      ConfigOptions.key("sink.mode")
          .enumType(Mode.class)
          .defaultValue(Mode.APPEND)
          .withDescription(
              "What happens if a row with the same key is already stored. With append, the message becomes a dead letter. With upsert, it replaces the row.");

  static final ConfigOption<String> COUNTERS =
      text(
          "sink.counters",
          "Columns in which an upsert adds the new value to the stored value, separated by commas.");

  static final ConfigOption<String> VERSION_COLUMN =
      text(
          "sink.version-column",
          "A column that holds each row's version. An upsert never replaces a row that has a higher version.");

  static final ConfigOption<Boolean> WRITE_AHEAD =
      ConfigOptions.key("sink.write-ahead")
          .booleanType()
          .defaultValue(true)
          .withDescription(
              "If true, rows wait for their checkpoint in the table sink_staging. If false, they wait in an XA transaction, provided that XA is safe for the table.");

  static final ConfigOption<Boolean> OVERWRITE =
      flag("replay.overwrite", "Lets replay replace a row that may be newer than the dead letter.");

  static final List<ConfigOption<?>> ALL =
      Stream.<List<ConfigOption<?>>>of(
              MySqlOptions.ALL,
              KafkaOptions.ALL,
              List.of(EpochUnit.OPTION, TABLE, COLUMNS, OFFSET_COLUMN),
              List.of(NAME, MODE, COUNTERS, VERSION_COLUMN, WRITE_AHEAD, OVERWRITE),
              LaunchOptions.ALL)
          .flatMap(List::stream)
          .toList();

  static SinkOptions from(Options options) {
    MySql mysql = MySql.from(options);
    TableName table = TableName.parse(options.get(TABLE), mysql.database());
    String name = options.find(NAME).orElse(null);
    if (name == null) {
      // No topic's name holds a '>', so two pairs of topic and table never share a default name.
      String prefix = options.get(KafkaOptions.TOPIC) + ">";
      table = SinkHistory.asFirstSpelled(mysql, prefix, table);
      name = prefix + table.name();
    }
    return new SinkOptions(
        mysql,
        table,
        name,
        names(options, COLUMNS),
        options.find(OFFSET_COLUMN).orElse(null),
        options.find(EpochUnit.OPTION).orElse(null),
        parseUpsert(options),
        options.get(WRITE_AHEAD));
  }

  /** What a run's state belongs to. */
  static List<?> identity(Options options) {
    SinkOptions sink = from(options);
    return List.of(
        sink.mysql(),
        options.get(KafkaOptions.BOOTSTRAP_SERVERS),
        options.get(KafkaOptions.TOPIC),
        options.get(KafkaOptions.BOUNDED),
        sink.table(),
        sink.name());
  }

  /** Names the job's default consumer group. */
  String readerName() {
    return "2pc " + name;
  }

  /** Reads the table's definition from MySQL, and refuses a table that the job cannot write. */
  Target target() {
    List<String> written = columns;
    if (written.isEmpty()) {
      // A field names its column, so it also fills an invisible one.
      Table definition = mysql.check(connection -> Table.require(connection, table));
      written = Column.names(definition.writableColumns());
    }
    return Target.require(mysql, table.sql(), written);
  }

  SinkHistory history() {
    return new SinkHistory(mysql, table.database(), name);
  }

  private static @Nullable Upsert parseUpsert(Options options) {
    Upsert upsert = new Upsert(names(options, COUNTERS), options.find(VERSION_COLUMN).orElse(null));
    if (options.get(MODE) == Mode.UPSERT) {
      return upsert;
    }
    if (!upsert.equals(Upsert.LAST_WRITE_WINS)) {
      throw new Refusal("sink.counters and sink.version-column need --sink.mode upsert.");
    }
    return null;
  }

  private static List<String> names(Options options, ConfigOption<String> list) {
    return Stream.of(options.find(list).orElse("").split(","))
        .map(String::strip)
        .filter(name -> !name.isEmpty())
        .toList();
  }
}
