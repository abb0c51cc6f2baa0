package dev.flinkmysql.twopc;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.testkit.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * A task beside the sinks that can hold a checkpoint open, and then fail. It gets the barrier after
 * every writer has prepared. Files carry its orders, so they also reach another JVM.
 */
final class Gate extends RichMapFunction<Message, Long> implements CheckpointedFunction {
  /** The metric that counts the messages that have passed. */
  static final String SEEN = "messagesAtGate";

  private static final long serialVersionUID = 1L;

  private final String folder;
  private transient Counter seen;
  private long sinceOrder;

  Gate(Path folder) {
    this.folder = folder.toString();
  }

  void attachTo(DataStream<Message> messages) {
    messages
        .rebalance()
        .map(this)
        .uid("gate")
        .setParallelism(1)
        .sinkTo(new DiscardingSink<>())
        .uid("gate-sink")
        .setParallelism(1);
  }

  /** Holds the first checkpoint that comes after this many messages more. */
  void holdAfter(long messages) throws IOException {
    Files.move(Files.writeString(file("order"), Long.toString(messages)), file("hold"));
  }

  void awaitHolding() {
    Await.until("a checkpoint to be held", () -> Files.exists(file("holding")));
  }

  void release() throws IOException {
    Files.delete(file("holding"));
  }

  /** Fails the task in the checkpoint that it holds. */
  void fail() throws IOException {
    Files.move(file("holding"), file("fail"));
  }

  @Override
  public void open(OpenContext context) {
    seen = getRuntimeContext().getMetricGroup().counter(SEEN);
  }

  @Override
  public Long map(Message message) {
    seen.inc();
    if (Files.exists(file("hold"))) {
      sinceOrder++;
    }
    return message.offset();
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    if (Files.exists(file("hold"))
        && sinceOrder >= Long.parseLong(Files.readString(file("hold")))) {
      sinceOrder = 0;
      Files.move(file("hold"), file("holding"));
      while (Files.exists(file("holding"))) {
        Thread.sleep(20);
      }
      if (Files.deleteIfExists(file("fail"))) {
        throw new IllegalStateException("The gate was told to fail");
      }
    }
  }

  @Override
  public void initializeState(FunctionInitializationContext context) {}

  private Path file(String name) {
    return Path.of(folder, name);
  }
}
