package dev.flinkmysql.testkit;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Counts to a number, at 200 a second, and fails at another. */
public final class CountingJob {
  private CountingJob() {}

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    define(env, Long.parseLong(args[0]), Long.parseLong(args[1]));
    env.execute();
  }

  static void define(StreamExecutionEnvironment env, long count, long poison) {
    env.fromSource(
            new DataGeneratorSource<>(
                i -> i, count, RateLimiterStrategy.perSecond(200), Types.LONG),
            WatermarkStrategy.noWatermarks(),
            "numbers")
        .map(new Count(poison))
        .sinkTo(new DiscardingSink<>());
  }

  private static final class Count extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1;
    private final long poison;
    private transient Counter counted;

    Count(long poison) {
      this.poison = poison;
    }

    @Override
    public void open(OpenContext context) {
      counted = getRuntimeContext().getMetricGroup().counter("counted");
    }

    @Override
    public Long map(Long number) {
      if (number == poison) {
        throw new ArithmeticException("poison " + number);
      }
      counted.inc();
      return number;
    }
  }
}
