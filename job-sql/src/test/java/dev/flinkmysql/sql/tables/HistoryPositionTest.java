package dev.flinkmysql.sql.tables;

import static dev.flinkmysql.sql.tables.HistoryPosition.FORMAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Key;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class HistoryPositionTest {
  @Property(seed = "23", tries = 200)
  void anyPositionIsReadAsItWasWritten(
      @ForAll String order, @ForAll @Size(max = 4) List<byte[]> values, @ForAll boolean done)
      throws IOException {
    Key last = values.isEmpty() ? null : Key.of(values.toArray(byte[][]::new));
    HistoryPosition position = new HistoryPosition(order, last, done);

    assertThat(FORMAT.deserialize(FORMAT.getVersion(), FORMAT.serialize(position)))
        .isEqualTo(position);
  }

  @Example
  void formatOneStaysReadable() throws IOException {
    assertThat(FORMAT.deserialize(1, HexFormat.of().parseHex("00026964000000010002343200")))
        .isEqualTo(new HistoryPosition("id", new Key(List.of("42")), false));
  }
}
