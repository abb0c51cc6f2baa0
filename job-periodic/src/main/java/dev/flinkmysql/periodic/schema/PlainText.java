package dev.flinkmysql.periodic.schema;

import java.util.Locale;

/** Where the user lets the rows of an encrypted source be stored without encryption. */
public enum PlainText {
  REFUSE,
  TEMPORARY,
  ALLOW;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
