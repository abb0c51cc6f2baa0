package dev.flinkmysql.common.config;

import static dev.flinkmysql.common.mysql.MySqlOptions.PASSWORD;
import static dev.flinkmysql.common.mysql.MySqlOptions.URL;
import static dev.flinkmysql.common.mysql.MySqlOptions.USERNAME;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.configuration.ConfigOptions.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.flinkmysql.common.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OptionLoaderTest {
  private static final ConfigOption<Duration> INTERVAL =
      key("interval").durationType().defaultValue(Duration.ofMinutes(1)).withDescription("A time.");
  private static final ConfigOption<Boolean> BOUNDED =
      key("bounded").booleanType().defaultValue(false).withDescription("A switch.");
  private static final ConfigOption<String> VARIABLES =
      key("var.*").stringType().noDefaultValue().withDescription("A family.");
  static final OptionLoader LOADER =
      new OptionLoader(List.of(URL, USERNAME, PASSWORD, INTERVAL, BOUNDED, VARIABLES));

  @TempDir Path folder;

  @Test
  void argumentsOverrideTheEnvironmentWhichOverridesTheFile() throws IOException {
    String file = write("mysql:\n  url: file\n  username: file\nmysql.password: file\n");

    Options options =
        LOADER.load(
            List.of("--config", file, "--mysql.password", "argument"),
            Map.of("JOB_MYSQL_USERNAME", "env", "JOB_MYSQL_PASSWORD", "env", "JOB_NAME", "ci"));

    assertThat(List.of(options.get(URL), options.get(USERNAME), options.get(PASSWORD)))
        .containsExactly("file", "env", "argument");
    assertThat(options.get(INTERVAL)).hasMinutes(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"123456", "007", "no", "0x1F", "1e3", "null", "~", "2026-01-02", "a#b"})
  void aYamlPasswordIsTakenAsTyped(String password) throws IOException {
    assertThat(load("--config", write("mysql.password: " + password)).get(PASSWORD))
        .isEqualTo(password);
  }

  @Test
  void aFileSavedOnWindowsReadsTheSame() throws IOException {
    String text = "\uFEFFMySQL:\r\n\r\n  Password: 密码\r\ninterval: 5 S\r\n\r\n";
    for (byte[] bytes : List.of(text.getBytes(UTF_8), text.getBytes(UTF_16LE))) {
      Options options = load("--config", Files.write(folder.resolve("a.yaml"), bytes).toString());

      assertThat(options.get(PASSWORD)).isEqualTo("密码");
      assertThat(options.get(INTERVAL)).hasSeconds(5);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mysql.password: *hunter2",
        "mysql.password: !x hunter2",
        "mysql.password: &x hunter2",
        "mysql.password: 'hunter2",
        "mysql.password:hunter2",
        "mysql.password=hunter2",
        "mysql:\n\tpassword: hunter2",
        "mysql.password: hunter2\nmysql:\n  password: hunter2"
      })
  void aMalformedFileIsRefusedByLineWithoutItsText(String text) throws IOException {
    String file = write(text);

    assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> load("--config", file))
        .withMessageContaining("job.yaml, line ")
        .withMessageNotContaining("hunter2");
  }

  @Test
  void mistakesAreRefusedWithTheirCure() {
    assertRefused("Did you mean mysql.password?", "--mysql.pasword", "x");
    assertRefused("Did you mean mysql.url?", "--url", "x");
    assertRefused("needs a unit", "--interval", "60");
    assertRefused("'soon' is not a valid interval", "--interval", "soon");
    assertRefused("--mysql.url needs a value", "--mysql.url", "--bounded");
    assertRefused("Argument 3 is neither", "--mysql.password", "two", "words");
    assertRefused("does not exist", "--config", folder.resolve("none.yaml").toString());
    assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> load().get(URL))
        .withMessageContaining("Pass --mysql.url, or set JOB_MYSQL_URL");
  }

  @Test
  void aPasswordThatIsJoinedToItsKeyIsNotShown() {
    for (String joined : List.of("--mysql.password hunter2", "--mysql.password:hunter2")) {
      assertThatExceptionOfType(Refusal.class)
          .isThrownBy(() -> load(joined, "--bounded"))
          .withMessageNotContaining("hunter2");
    }
  }

  @Test
  void switchesFamiliesAndFlinkSettingsAreToldApart() {
    Options options = load("--bounded", "-Dparallelism.default=3", "--VAR.Day=a=b");

    assertThat(options.get(BOUNDED)).isTrue();
    assertThat(options.flink().toMap()).isEqualTo(Map.of("parallelism.default", "3"));
    assertThat(options.family(VARIABLES)).isEqualTo(Map.of("Day", "a=b"));
  }

  @Test
  void secretsAreMaskedWhereverTheyWereGiven() {
    Options options =
        load(
            "--mysql.password=first",
            "--mysql.url=jdbc:mysql://app:second@db/shop?password=third&useSSL=true",
            "--var.sasl.jaas.config=Login required password=\"fourth\";");

    assertThat(options.mask("first, second, third, fourth, shop"))
        .isEqualTo("******, ******, ******, ******, shop");
  }

  private static void assertRefused(String message, String... args) {
    assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> load(args))
        .withMessageContaining(message);
  }

  private static Options load(String... args) {
    return LOADER.load(List.of(args), Map.of());
  }

  private String write(String text) throws IOException {
    return Files.writeString(folder.resolve("job.yaml"), text).toString();
  }
}
