package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.BenchSuite.Kind;
import java.util.List;
import org.junit.jupiter.api.Test;

class BenchSuiteTest {
  private final BenchSuite suite =
      new BenchSuite("example")
          .add("copy", Kind.DEFAULT, 1_000, "", trial -> {})
          .add("heap", Kind.NAMED_ONE_SIZE, 50, "", trial -> {});

  @Test
  void theArgumentsChooseCasesAndSizes() {
    assertThat(plan()).containsExactly("copy [100, 1000]");
    assertThat(plan("--all")).containsExactly("copy [100, 1000]", "heap [50]");
    assertThat(plan("heap", "copy", "--rows", "20")).containsExactly("heap [20]", "copy [2, 20]");
    assertThat(plan("--small")).containsExactly("copy [100]");
    assertThat(plan("--large", "--rounds", "3")).containsExactly("copy [1000]");
  }

  @Test
  void aWrongArgumentIsRefused() {
    assertThatThrownBy(() -> plan("cop")).hasMessageContaining("no case or option 'cop'");
    assertThatThrownBy(() -> plan("--rows")).hasMessageContaining("needs a positive number");
    assertThatThrownBy(() -> plan("--rounds", "0")).hasMessageContaining("needs a positive number");
  }

  private List<String> plan(String... args) {
    BenchSuite.Request request = suite.parse(List.of(args));
    return request.cases().stream().map(each -> each.name() + " " + request.sizes(each)).toList();
  }
}
