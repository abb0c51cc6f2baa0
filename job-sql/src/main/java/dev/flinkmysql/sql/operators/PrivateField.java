package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Fatal;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Flink offers no other way to what it builds from a table's formats or from a query. */
@Internal
public final class PrivateField {
  /** Some fields are read for every message, and a search through the class would be slow. */
  private static final ClassValue<Map<String, Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected Map<String, Field> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private PrivateField() {}

  public static Object of(Object whole, String name) {
    return Objects.requireNonNull(orNull(whole, name), name);
  }

  public static @Nullable Object orNull(Object whole, String name) {
    try {
      return field(whole.getClass(), name).get(whole);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  public static void set(Object whole, String name, Object value) {
    try {
      field(whole.getClass(), name).set(whole, value);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  static boolean exists(Object whole, String name) {
    return FieldUtils.getField(whole.getClass(), name, true) != null;
  }

  private static Field field(Class<?> type, String name) {
    Field field =
        FIELDS.get(type).computeIfAbsent(name, any -> FieldUtils.getField(type, name, true));
    if (field == null) {
      throw new Fatal(
          "This job needs Flink 2.2 and flink-connector-kafka 5.0, and has met another %s. Take any other Kafka connector or format out of Flink's lib folder."
              .formatted(type.getSimpleName()));
    }
    return field;
  }
}
