package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.state.VersionedFormat;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * How far a {@link History} has been read.
 *
 * @param order the columns and collations by which {@code last} divides the table's rows
 * @param last the key of the last row, or null before the first
 */
record HistoryPosition(String order, @Nullable Key last, boolean done) implements SourceSplit {
  static final HistoryPosition START = new HistoryPosition("", null, false);
  static final HistoryPosition END = new HistoryPosition("", null, true);
  static final VersionedFormat<HistoryPosition> FORMAT =
      new VersionedFormat<>(1, HistoryPosition::write, (version, in) -> read(in));

  @Override
  public String splitId() {
    return "history";
  }

  private void write(DataOutput out) throws IOException {
    List<String> values = last == null ? List.of() : last.values();
    out.writeUTF(order);
    out.writeInt(values.size());
    for (String value : values) {
      out.writeUTF(value);
    }
    out.writeBoolean(done);
  }

  private static HistoryPosition read(DataInput in) throws IOException {
    String order = in.readUTF();
    List<String> values = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      values.add(in.readUTF());
    }
    return new HistoryPosition(order, values.isEmpty() ? null : new Key(values), in.readBoolean());
  }
}
