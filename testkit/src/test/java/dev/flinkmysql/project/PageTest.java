package dev.flinkmysql.project;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PageTest {
  @Test
  void findsEachKindOfBrokenLink(@TempDir Path folder) throws IOException {
    Files.writeString(folder.resolve("SomeIT.java"), "void survivesACrash() {}");
    String text =
        """
        # The `bin/run` script: 用法
        ## Limits
        ## Limits
        [a](#the-binrun-script-用法) [b](page.md#limits-1) [c](https://example.org/#x)
        [`SomeIT.survivesACrash`](SomeIT.java) [the test](SomeIT.java)
        [d](gone.md) [e](#limits-2) [`survivesAFlood`](SomeIT.java) [f](SomeIT.java#L1)
        ```
        [code](gone.md)
        ```
        [g]: gone.md
        """;

    assertThat(Page.read(Files.writeString(folder.resolve("page.md"), text)).brokenLinks())
        .containsExactly(
            "[d](gone.md)",
            "[e](#limits-2)",
            "[`survivesAFlood`](SomeIT.java)",
            "[f](SomeIT.java#L1)",
            "[g]: gone.md");
  }

  @Test
  void findsCodeInEachForm() {
    Page page = new Page(Path.of("page.md"), "Run `a`.\n\n    b \\\nc\n\n```sh\nd\\\ne\n```\n");

    assertThat(page.code()).containsExactlyInAnyOrder("a", "b  c", "d e");
  }
}
