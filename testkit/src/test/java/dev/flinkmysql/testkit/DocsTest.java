package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DocsTest {
  private static final String PAGE = "Before\r\n<!-- t -->\r\na\r\nb\r\n<!-- /t -->\r\nAfter";

  private final String setting = System.getProperty("testkit.docs", "");
  private Path page;

  @BeforeEach
  void writePage(@TempDir Path folder) throws IOException {
    page = Files.writeString(folder.resolve("page.md"), PAGE);
    System.setProperty("testkit.docs", "");
  }

  @AfterEach
  void restoreSetting() {
    System.setProperty("testkit.docs", setting);
  }

  @Test
  void staleSectionFailsAndNamesTheCure() {
    Docs.assertSection(page, "t", "a\nb\n");

    assertThatThrownBy(() -> Docs.assertSection(page, "t", "a\nc\n"))
        .hasMessageContaining("-Dtestkit.docs=update");
    assertThatThrownBy(() -> Docs.assertSection(page, "other", "a\nb\n"))
        .hasMessageContaining("<!-- other -->");
    assertThat(page).hasContent(PAGE);
  }

  @Test
  void updateRewritesOnlyTheSection() {
    System.setProperty("testkit.docs", "update");

    Docs.assertSection(page, "t", "$1 \\ c\n");

    assertThat(page).content().isEqualTo("Before\r\n<!-- t -->\n$1 \\ c\n<!-- /t -->\r\nAfter");
  }
}
