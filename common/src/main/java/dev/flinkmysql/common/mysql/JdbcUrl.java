package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mysql.cj.conf.PropertyDefinition;
import com.mysql.cj.conf.PropertyDefinitions;
import com.mysql.cj.conf.PropertyKey;
import dev.flinkmysql.common.Refusal;
import java.net.URLDecoder;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A URL as the user pasted it, taken apart so that no credential stays in the address.
 *
 * @param scheme {@code jdbc:mysql://} or one of the driver's variants of it
 * @param properties the parameters that concern reaching the server: account, TLS and network
 */
record JdbcUrl(String scheme, String hosts, String database, Map<String, String> properties) {
  private static final Pattern SHAPE =
      Pattern.compile(
          "(?i)(?:jdbc:)?(?<scheme>mysql[a-z+:]*://)(?:(?<user>[^:@/?]*)(?::(?<password>[^?/]*))?@)?"
              + "(?<hosts>"
              + "(?:(?:[\\w.-]+|\\[[\\w:.%]+])(?::\\d{1,5})?,?){1,32}+"
              + ")(?:/(?<database>[^?/@&;=]*)/?)?(?:\\?(?<query>.*))?");

  private static final Set<String> KEPT_CATEGORIES =
      Set.of(
          PropertyDefinitions.CATEGORY_AUTH,
          PropertyDefinitions.CATEGORY_NETWORK,
          PropertyDefinitions.CATEGORY_SECURITY);

  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)((localhost|127(\\.\\d+){3}|\\[::1])(:\\d+)?(,|$))+");
  static final Pattern TLS_KEY =
      Pattern.compile(
          "sslMode|(use|require)SSL|verifyServerCertificate|tls.*|fips.*|.*KeyStore.*|.*TrustStore|.*(Factory|Context)Provider");
  private static final Pattern WEAKENS =
      Pattern.compile("(?i)sslMode=(disabled|preferred)|useSSL=(false|no)");

  static JdbcUrl parse(String url) {
    Matcher parts = SHAPE.matcher(url.strip());
    if (!parts.matches()) {
      // Not echoed: it may hold a password.
      throw new Refusal(
          "A MySQL URL looks like jdbc:mysql://HOST:3306/DATABASE, and the one given does not.");
    }
    Map<String, String> properties = new TreeMap<>();
    for (String credential : new String[] {"user", "password"}) {
      if (parts.group(credential) != null) {
        properties.put(credential, decode(parts.group(credential)));
      }
    }
    // &amp; is how a URL copied from an XML file arrives.
    for (String pair : Optional.ofNullable(parts.group("query")).orElse("").split("&(amp;)?")) {
      String[] keyAndValue = pair.split("=", 2);
      if (keyAndValue.length == 2) {
        // The driver would show such a value in its error.
        if (keyAndValue[1].matches("(?i).*[;?,\\s]password=.*")) {
          throw new Refusal("Separate the parameters of the MySQL URL with &.");
        }
        keptKey(keyAndValue[0].strip()).ifPresent(k -> properties.put(k, decode(keyAndValue[1])));
      }
    }
    return new JdbcUrl(
        "jdbc:" + parts.group("scheme").toLowerCase(Locale.ROOT),
        parts.group("hosts"),
        decode(Optional.ofNullable(parts.group("database")).orElse("")),
        properties);
  }

  boolean isLoopback() {
    return LOOPBACK.matcher(hosts).matches();
  }

  /**
   * This URL, with the TLS settings of another where it has none of its own. What weakens a login,
   * and a server's public key, pass only to the same server.
   */
  JdbcUrl inheriting(String otherHosts, Map<String, String> other) {
    boolean sameServer = hosts.equalsIgnoreCase(otherHosts);
    boolean choosesTls = properties.keySet().stream().anyMatch(k -> TLS_KEY.matcher(k).matches());
    Map<String, String> merged = new TreeMap<>(properties);
    other.forEach(
        (key, value) -> {
          boolean passes =
              WEAKENS.matcher(key + "=" + value).matches()
                  ? sameServer && !choosesTls
                  : TLS_KEY.matcher(key).matches() || (sameServer && key.contains("PublicKey"));
          if (passes) {
            merged.putIfAbsent(key, value);
          }
        });
    return new JdbcUrl(scheme, hosts, database, merged);
  }

  /**
   * The driver's other settings change values or hide failures (serverTimezone, autoReconnect,
   * zeroDateTimeBehavior, ...) and are dropped. The driver ignores a key in another spelling, which
   * for {@code ssl-mode} would weaken TLS, so the spelling is put right. Any other key that it does
   * not know may belong to a socket factory, and stays.
   */
  private static Optional<String> keptKey(String typed) {
    String letters = typed.replaceAll("[-_]", "");
    Optional<PropertyKey> known =
        Arrays.stream(PropertyKey.values())
            .filter(k -> letters.equalsIgnoreCase(k.getKeyName()))
            .findFirst();
    if (known.isEmpty() && letters.matches("(?i)(ssl|tls)\\w*")) {
      throw new Refusal(
          "The driver has no URL parameter %s, and would ignore it. Use sslMode and trustCertificateKeyStoreUrl."
              .formatted(typed));
    }
    if (known.isEmpty()) {
      return typed.equalsIgnoreCase("serverTimezone") ? Optional.empty() : Optional.of(typed);
    }
    PropertyDefinition<?> definition = PropertyDefinitions.getPropertyDefinition(known.get());
    boolean kept = definition != null && KEPT_CATEGORIES.contains(definition.getCategory());
    return known
        .filter(key -> kept || key == PropertyKey.failOverReadOnly)
        .map(PropertyKey::getKeyName);
  }

  private static String decode(String text) {
    try {
      return URLDecoder.decode(text, UTF_8);
    } catch (IllegalArgumentException e) {
      throw new Refusal("Write a % in the MySQL URL as %25.");
    }
  }

  @Override
  public String toString() {
    return hosts + "/" + database;
  }
}
