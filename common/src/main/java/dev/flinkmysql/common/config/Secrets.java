package dev.flinkmysql.common.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the secrets among a job's options, also inside URLs, and hides them. */
final class Secrets {
  private static final Pattern SECRET_KEY =
      Pattern.compile("(?i)password|secret|token|jaas\\.config|keystore\\.key");

  /** {@code ?password=x}, {@code //user:x@host} and a JAAS line's {@code password="x"}. */
  private static final List<Pattern> EMBEDDED =
      List.of(
          Pattern.compile("(?i)password\\d?=([^&\"]+)"),
          Pattern.compile("//[^/:@]*:([^?]+)@"),
          Pattern.compile("(?i)password\\s*=\\s*\"([^\"]+)\""));

  private Secrets() {}

  static boolean isSecret(String key) {
    return SECRET_KEY.matcher(key).find();
  }

  static String mask(String text, Map<String, String> options) {
    List<String> secrets = new ArrayList<>();
    options.forEach(
        (key, value) -> {
          if (isSecret(key) && !value.isEmpty()) {
            secrets.add(value);
          }
          for (Pattern pattern : EMBEDDED) {
            for (Matcher found = pattern.matcher(value); found.find(); ) {
              secrets.add(found.group(1));
            }
          }
        });
    // Longest first: hiding a short secret inside a long one would leave the rest of that showing.
    secrets.sort(Comparator.comparing(String::length).reversed());
    String masked = text;
    for (String secret : secrets) {
      masked = masked.replace(secret, "******");
    }
    return masked;
  }
}
