package dev.flinkmysql.common.config;

import dev.flinkmysql.common.Refusal;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** Layers the sources of options: default, then YAML file, then environment, then arguments. */
@Internal
public record OptionLoader(List<ConfigOption<?>> known) {
  private static final String CONFIG = "config";

  public Options load(List<String> args, Map<String, String> environment) {
    Map<String, String> flink = new LinkedHashMap<>();
    Map<String, String> arguments = parse(args, flink);
    Map<String, String> values = new LinkedHashMap<>();

    String file = arguments.remove(CONFIG);
    if (file != null) {
      YamlFile.read(Path.of(file)).forEach((key, value) -> values.put(canonical(key), value));
    }
    values.putAll(fromEnvironment(environment));
    arguments.forEach((key, value) -> values.put(canonical(key), value));

    Options options = new Options(values, flink);
    known.forEach(options::find); // Refuses a malformed value before anything is started.
    return options;
  }

  private Map<String, String> parse(List<String> args, Map<String, String> flink) {
    Map<String, String> arguments = new LinkedHashMap<>();
    for (int i = 0; i < args.size(); i++) {
      String arg = args.get(i);
      int equals = arg.indexOf('=');
      if (arg.startsWith("-D") && equals > 2) {
        flink.put(arg.substring(2, equals), arg.substring(equals + 1));
      } else if (!arg.matches("(?s)--[^\\s=]*(=.*)?")) {
        // Not echoed: it may be the second word of a password, or a key and its value in one.
        throw new Refusal(
            "Argument %d is neither --KEY VALUE nor -DKEY=VALUE. Quote a value that holds a space or *."
                .formatted(i + 1));
      } else if (equals > 0) {
        arguments.put(arg.substring(2, equals), arg.substring(equals + 1));
      } else if (i + 1 < args.size() && !isOption(args.get(i + 1))) {
        arguments.put(arg.substring(2), args.get(++i));
      } else if (isSwitch(arg.substring(2))) {
        arguments.put(arg.substring(2), "true");
      } else {
        throw new Refusal(
            arg + " needs a value. Write one that starts with -- as " + arg + "=VALUE.");
      }
    }
    return arguments;
  }

  private static boolean isOption(String arg) {
    return arg.startsWith("--") || arg.matches("-D[\\w.-]+=.*");
  }

  private boolean isSwitch(String key) {
    return !key.equals(CONFIG) && option(key).defaultValue() instanceof Boolean;
  }

  /** Other JOB_ variables are not typing errors: build servers set JOB_NAME and JOB_URL. */
  private Map<String, String> fromEnvironment(Map<String, String> environment) {
    Map<String, String> values = new LinkedHashMap<>();
    for (ConfigOption<?> option : known) {
      boolean family = Options.isFamily(option);
      String key = family ? Options.prefix(option) : option.key();
      String variable = Options.variable(key);
      environment.forEach(
          (name, value) -> {
            if (family ? name.startsWith(variable) : name.equals(variable)) {
              String member = name.substring(variable.length());
              values.put(key + member.toLowerCase(Locale.ROOT).replace('_', '.'), value);
            }
          });
    }
    return values;
  }

  /** Keys are matched in any letter case. The member of a family keeps its own. */
  private String canonical(String key) {
    ConfigOption<?> option = option(key);
    if (!Options.isFamily(option)) {
      return option.key();
    }
    String prefix = Options.prefix(option);
    return prefix + key.substring(prefix.length());
  }

  private ConfigOption<?> option(String key) {
    String lower = key.toLowerCase(Locale.ROOT);
    Optional<ConfigOption<?>> match =
        known.stream()
            .filter(
                o ->
                    Options.isFamily(o)
                        ? lower.startsWith(Options.prefix(o))
                        : lower.equals(o.key()))
            .findFirst();
    // What follows a key's last letter may be its value, joined to it by mistake.
    String shown = key.replaceFirst("(?s)[\\s:=].*", "...");
    return match.orElseThrow(
        () ->
            new Refusal(
                "Unknown option %s. Did you mean %s? See --help."
                    .formatted(shown, nearest(lower))));
  }

  private String nearest(String key) {
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    Comparator<String> likeness =
        Comparator.<String, Boolean>comparing(candidate -> !candidate.endsWith("." + key))
            .thenComparing(candidate -> distance.apply(candidate, key));
    return known.stream().map(ConfigOption::key).min(likeness).orElseThrow();
  }
}
