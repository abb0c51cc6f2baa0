package dev.flinkmysql.twopc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FieldMatcherTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          order_id total_amount | {"orderId": 2, "total-amount": 5}         | 2 5
          orderId               | {"ORDER_ID": 2}                           | 2
          order_id              | {"orderId": 1, "order_id": 2}             | 2
          user_id userid        | {"userid": 2, "USER_ID": 1}               | 1 2
          id note               | {"id": 1, "colour": 2}                    | 1 -
          id type data          | {"id": 1, "type": "insert", "data": {}}   | 1 insert {}
          id op                 | {"id": 1, "op": "c"}                      | 1 c
          op after              | {"op": "c", "after": {"id":1}}            | c {"id":1}
          """)
  void eachColumnGetsItsField(String columns, String message, String expected) throws BadRecord {
    assertThat(fields(columns, message)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          order_id       | {"orderId": 1, "order-id": 2}                                  | as 'orderId' and as 'order-id'
          user_id userid | {"user-id": 1}                                                 | user_id or userid
          id n           | {"order": {"id": 1}}                                           | no column takes any field
          id n           | {}                                                             | no column takes any field
          id n           | {"id": 7, "data": {"n": 5}}                                    | holds the values for [n]
          id op          | {"before": null, "after": {"id": 1}, "op": "c"}                | Debezium
          id             | {"schema": {}, "payload": {"before": {"id": 1}, "op": "d"}}    | Debezium
          id type        | {"data": [{"id": "1"}], "type": "INSERT"}                      | Canal
          id             | {"id": 3, "database": "d", "isDdl": true, "type": "ALTER"}     | Canal
          id ts          | {"database": "d", "type": "delete", "ts": 1, "data": {"id":1}} | Maxwell
          """)
  void aMessageThatWouldBeStoredWronglyIsRejected(String columns, String message, String reason) {
    assertThatThrownBy(() -> fields(columns, message))
        .isInstanceOfSatisfying(BadRecord.class, bad -> assertThat(bad.reason()).contains(reason));
  }

  @Test
  void theFieldOfAColumnThatIsLeftOutGoesToNoOther() throws BadRecord {
    FieldMatcher matcher =
        new FieldMatcher(List.of("n", "userid"), List.of("n", "userid", "user_id"));

    assertThat(fields(matcher, "{\"n\": 1, \"user_id\": 2}")).isEqualTo("1 -");
  }

  /** One matcher sees them all, so what it remembers of a message must not mislead it. */
  @Test
  void anyOrderAndSpellingGivesTheSameRow() throws BadRecord {
    List<String> columns = List.of("order_id", "total_amount", "a_b_c");
    FieldMatcher matcher = new FieldMatcher(columns, columns);
    Random random = new Random(1);
    for (int message = 0; message < 1_000; message++) {
      List<String> fields = new ArrayList<>();
      for (String column : columns) {
        String name = column.replace("_", List.of("_", "-", "").get(random.nextInt(3)));
        name = random.nextBoolean() ? name : name.toUpperCase(Locale.ROOT);
        fields.add("\"" + name + "\":" + fields.size());
      }
      Collections.shuffle(fields, random);

      assertThat(fields(matcher, "{" + String.join(",", fields) + "}")).isEqualTo("0 1 2");
    }
  }

  private static String fields(String columns, String message) throws BadRecord {
    List<String> names = List.of(columns.split(" "));
    return fields(new FieldMatcher(names, names), message);
  }

  private static String fields(FieldMatcher matcher, String message) throws BadRecord {
    return Stream.of(
            matcher.fields(JsonObject.parse(message.getBytes(UTF_8)).orElseThrow(), leftOut -> {}))
        .map(field -> field == null ? "-" : field.text())
        .collect(Collectors.joining(" "));
  }
}
