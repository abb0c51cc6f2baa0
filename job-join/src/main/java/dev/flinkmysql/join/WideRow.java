package dev.flinkmysql.join;

import dev.flinkmysql.common.kafka.Message;
import java.time.LocalDateTime;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.jspecify.annotations.Nullable;

/** A click with its user. For an unknown user, the name is as sent and the rest is null. */
public record WideRow(
    Message origin,
    @Nullable Long id,
    String site,
    @Nullable String userName,
    @Nullable Integer age,
    LocalDateTime ts) {

  static final TypeInformation<WideRow> TYPE =
      Types.POJO(
          WideRow.class,
          Map.of(
              "origin", Types.POJO(Message.class),
              "id", Types.LONG,
              "site", Types.STRING,
              "userName", Types.STRING,
              "age", Types.INT,
              "ts", Types.LOCAL_DATE_TIME));
}
