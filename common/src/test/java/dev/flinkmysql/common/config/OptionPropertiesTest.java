package dev.flinkmysql.common.config;

import static dev.flinkmysql.common.config.OptionLoaderTest.LOADER;
import static dev.flinkmysql.common.mysql.MySqlOptions.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class OptionPropertiesTest {
  @Property(seed = "1", tries = 300)
  void anyPasswordArrivesUnchangedFromEverySource(
      @ForAll @CharRange(from = ' ', to = '~') @Chars({'é', '密'}) @StringLength(max = 20)
          String password)
      throws IOException {
    Path file = Files.createTempFile("job", ".yaml");
    Files.writeString(file, "mysql.password: '" + password.replace("'", "''") + "'");
    List<Options> loaded =
        List.of(
            LOADER.load(List.of("--config", file.toString()), Map.of()),
            LOADER.load(List.of(), Map.of("JOB_MYSQL_PASSWORD", password)),
            LOADER.load(List.of("--mysql.password=" + password), Map.of()));
    Files.delete(file);

    assertThat(loaded).extracting(options -> options.get(PASSWORD)).containsOnly(password);
  }
}
