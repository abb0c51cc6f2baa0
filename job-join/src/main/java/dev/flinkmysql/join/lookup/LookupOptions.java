package dev.flinkmysql.join.lookup;

import static dev.flinkmysql.common.config.OptionKinds.flag;

import java.time.Duration;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/**
 * The options of a lookup, the same on the job's command line and in a WITH clause. The cache's
 * keys are Flink's standard ones, with safer defaults.
 */
public final class LookupOptions {
  /** Flink's own is part of its Table API, which a DataStream program need not have. */
  public enum CacheType {
    NONE,
    PARTIAL,
    FULL
  }

  public static final ConfigOption<CacheType> CACHE =
      ConfigOptions.key("lookup.cache")
          .enumType(CacheType.class)
          .defaultValue(CacheType.NONE)
          .withDescription(
              "NONE asks MySQL for every record. PARTIAL keeps answers for a limited time.");

  public static final ConfigOption<Duration> EXPIRE_AFTER_WRITE =
      ConfigOptions.key("lookup.partial-cache.expire-after-write")
          .durationType()
          .noDefaultValue()
          .withDescription("How old a cached answer may be, for example 30 s.");

  public static final ConfigOption<Duration> EXPIRE_AFTER_ACCESS =
      ConfigOptions.key("lookup.partial-cache.expire-after-access")
          .durationType()
          .noDefaultValue()
          .withDescription(
              "The same limit as expire-after-write, because using an answer never keeps it longer. If both are set, the shorter one applies.");

  public static final ConfigOption<Long> MAX_ROWS =
      ConfigOptions.key("lookup.partial-cache.max-rows")
          .longType()
          .defaultValue(100_000L)
          .withDescription("The largest number of rows that each subtask caches.");

  public static final ConfigOption<Boolean> CACHE_MISSING_KEY =
      flag(
          "lookup.partial-cache.cache-missing-key",
          "Whether the cache also remembers that a key has no row.");

  public static final ConfigOption<Duration> RETRY_MISS_FOR =
      ConfigOptions.key("lookup.retry-miss-for")
          .durationType()
          .defaultValue(Duration.ZERO)
          .withDescription(
              "How long to keep asking for a key that has no row yet, for example 5 s.");

  public static final ConfigOption<Duration> RETRY_OUTAGE_FOR =
      ConfigOptions.key("lookup.retry-outage-for")
          .durationType()
          .defaultValue(Duration.ofMinutes(1))
          .withDescription(
              "How long a lookup is retried during an outage of MySQL, before its task fails.");

  public static final List<ConfigOption<?>> ALL =
      List.of(
          CACHE,
          EXPIRE_AFTER_WRITE,
          EXPIRE_AFTER_ACCESS,
          MAX_ROWS,
          CACHE_MISSING_KEY,
          RETRY_MISS_FOR,
          RETRY_OUTAGE_FOR);

  private LookupOptions() {}
}
