package dev.flinkmysql.testkit;

import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.IOUtils;
import org.apache.logging.log4j.core.LoggerContext;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.slf4j.LoggerFactory;

/** Supplies and closes the parameters of a {@link FlinkMySqlTest}. */
final class TestkitExtension implements ParameterResolver, BeforeEachCallback {
  /** In closing order: jobs stop before what they read and write goes. */
  private static final List<Class<?>> TYPES = List.of(Flink.class, Topic.class, Database.class);

  @Override
  public void beforeEach(ExtensionContext context) {
    // Progress lines belong on the console of a demo, but only in the log of a test.
    LoggerContext.getContext(false)
        .getConfiguration()
        .getLoggerConfig("progress")
        .removeAppender("console");
    LoggerFactory.getLogger(TestkitExtension.class).info("==== {}", context.getUniqueId());
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return TYPES.contains(parameter.getParameter().getType());
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    long ordinal =
        Arrays.stream(parameter.getDeclaringExecutable().getParameterTypes())
            .limit(parameter.getIndex())
            .filter(type::equals)
            .count();
    return context
        .getStore(ExtensionContext.Namespace.create(getClass(), context.getUniqueId()))
        .getOrComputeIfAbsent(Resources.class)
        .byKey
        .computeIfAbsent(type.getName() + ordinal, key -> create(type, parameter));
  }

  private static AutoCloseable create(Class<?> type, ParameterContext parameter) {
    if (type == Topic.class) {
      return Topic.create(
          parameter.findAnnotation(Partitions.class).map(Partitions::value).orElse(2));
    }
    return type == Database.class ? Database.create() : Flink.create();
  }

  static final class Resources implements AutoCloseable {
    final Map<String, AutoCloseable> byKey = new LinkedHashMap<>();

    @Override
    public void close() throws Exception {
      IOUtils.closeAll(
          byKey.values().stream()
              .sorted(Comparator.comparingInt(resource -> TYPES.indexOf(resource.getClass())))
              .toList(),
          Throwable.class);
    }
  }
}
