package dev.flinkmysql.testkit;

/** A block of code that may throw anything. */
@FunctionalInterface
public interface Action {
  void run() throws Exception;
}
