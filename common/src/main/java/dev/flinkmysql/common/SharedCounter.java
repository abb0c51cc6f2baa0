package dev.flinkmysql.common;

import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;

/** A counter for several threads. Flink's default one is for the task's thread alone. */
@Internal
public final class SharedCounter implements Counter {
  private final LongAdder count = new LongAdder();

  @Override
  public void inc() {
    inc(1);
  }

  @Override
  public void inc(long n) {
    count.add(n);
  }

  @Override
  public void dec() {
    inc(-1);
  }

  @Override
  public void dec(long n) {
    inc(-n);
  }

  @Override
  public long getCount() {
    return count.sum();
  }
}
