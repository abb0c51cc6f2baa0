package dev.flinkmysql.periodic.tables;

import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** Where the user lets the rows of an encrypted source be stored without encryption. */
@Internal
public enum PlainText {
  REFUSE,
  TEMPORARY,
  ALLOW;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
