package dev.flinkmysql.join;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.JsonFields;
import dev.flinkmysql.common.kafka.Message;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.jspecify.annotations.Nullable;

/**
 * One message. The clicks that wait for their user are part of each checkpoint, so a savepoint
 * holds the names of this class and of its fields.
 *
 * @param origin gives the click's row its key, and becomes the dead letter if MySQL rejects the row
 */
@Internal
public record Click(Message origin, @Nullable String user, String site, LocalDateTime time) {
  /** Spelled out, because Flink by itself would hand a LocalDateTime to Kryo. */
  static final TypeInformation<Click> TYPE =
      Types.POJO(
          Click.class,
          Map.of(
              "origin", Types.POJO(Message.class),
              "user", Types.STRING,
              "site", Types.STRING,
              "time", Types.LOCAL_DATE_TIME));

  static Click of(JsonFields fields) throws BadRecord {
    return new Click(
        fields.message(),
        fields.has("user") ? fields.text("user") : null,
        fields.text("site"),
        LocalDateTime.ofInstant(fields.instant("time"), ZoneOffset.UTC));
  }

  /** The same click in the form that keeps its message's key on the way through Flink SQL. */
  Click forSql() {
    return new Click(SqlForm.withKeyInTopic(origin), user, site, time);
  }
}
