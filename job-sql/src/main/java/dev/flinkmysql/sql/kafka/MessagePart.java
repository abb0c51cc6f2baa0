package dev.flinkmysql.sql.kafka;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.OldestMessages;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.sql.formats.CsvReader;
import dev.flinkmysql.sql.formats.Format;
import dev.flinkmysql.sql.formats.RowReader;
import dev.flinkmysql.sql.operators.PrivateField;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.dataformat.csv.CsvSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The key or the value of a table's messages. It stands in for the format inside the stock
 * connector, which joins the key, the value and Kafka's metadata into one row. Each part is read
 * before that, so the connector only gets finished rows, and cannot fail halfway through a message.
 */
final class MessagePart implements DeserializationSchema<RowData> {
  private static final long serialVersionUID = 1L;

  private final Format format;
  private final Subscription subscription;
  private final DeserializationSchema<RowData> stock;
  private final List<RowData> rows = new ArrayList<>();

  @SuppressWarnings("NullAway.Init")
  private transient RowReader reader;

  /** Takes the place of the format in this field of the stock connector's deserializer. */
  @SuppressWarnings("unchecked")
  MessagePart(Format format, Subscription subscription, Object connector, String field) {
    this.format = format;
    this.subscription = subscription;
    stock = (DeserializationSchema<RowData>) PrivateField.of(connector, field);
    PrivateField.set(connector, field, this);
    // A wrong option is refused now, before the job starts.
    var unused = format.jsonReader(isEnough -> 0);
  }

  @Override
  public void open(InitializationContext context) {
    RowReader json = format.jsonReader(isEnough -> OldestMessages.read(subscription, isEnough));
    if (json != null) {
      reader = json;
      json.start();
    } else if (format.name().equals("csv")) {
      reader = new CsvReader(format, (CsvSchema) PrivateField.of(stock, "csvSchema"));
    } else {
      reader = new StockReader(stock, context);
    }
  }

  RowReader reader() {
    return reader;
  }

  /** Reads this part of the next message, and returns whether it has any rows. */
  boolean read(byte @Nullable [] bytes) throws BadRecord {
    rows.clear();
    reader.read(bytes, rows);
    return !rows.isEmpty();
  }

  @Override
  public void deserialize(byte[] alreadyRead, Collector<RowData> out) {
    rows.forEach(out::collect);
  }

  @Override
  public RowData deserialize(byte[] message) {
    throw new UnsupportedOperationException("A message can have several rows.");
  }

  @Override
  public boolean isEndOfStream(RowData row) {
    return false;
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return stock.getProducedType();
  }
}
