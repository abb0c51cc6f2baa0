package dev.flinkmysql.common.json;

/**
 * The value of one field, not yet given a Java type, so that a number keeps every digit.
 *
 * @param text a string's content without quotes and escapes; any other value as it was written
 */
public record JsonValue(Kind kind, String text) {
  /** What JSON calls the value. An object and an array are both NESTED. */
  public enum Kind {
    NULL,
    BOOLEAN,
    NUMBER,
    STRING,
    NESTED
  }
}
