package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.flinkmysql.common.Refusal;
import java.net.URLEncoder;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JdbcUrlTest {
  @Test
  void settingsThatChangeValuesAreDroppedAndTlsIsKept() {
    JdbcUrl url =
        JdbcUrl.parse(
            " MySQL://db:3307/shop?serverTimezone=UTC&amp;ssl-mode=VERIFY_CA&usessl=true"
                + "&characterEncoding=utf8&autoReconnect=true&zeroDateTimeBehavior=ROUND\n");

    assertThat(url)
        .isEqualTo(
            new JdbcUrl(
                "jdbc:mysql://",
                "db:3307",
                "shop",
                Map.of("sslMode", "VERIFY_CA", "useSSL", "true")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "db:3306/shop?password=hunter2",
        "jdbc:postgresql://db/shop?password=hunter2",
        "jdbc:mysql://app:hunter2/x@db/shop",
        "jdbc:mysql://app:hunter2@db:3306",
        "jdbc:mysql://db/shop&user=app&password=hunter2",
        "jdbc:mysql://db/shop?useSSL=false;password=hunter2",
        "jdbc:mysql://db/shop?ssl-ca=ca.pem&password=hunter2",
        "jdbc:mysql://db/shop?password=hunter2%"
      })
  void aMalformedUrlIsRefusedWithoutItsPassword(String url) {
    assertThatExceptionOfType(Refusal.class)
        .isThrownBy(() -> MySql.of(url, "app", null))
        .withMessageContaining("URL")
        .withMessageNotContaining("hunter2");
  }

  @Property(seed = "1")
  void aPasswordInTheUrlIsUsedAndNeverShown(
      @ForAll @CharRange(from = ' ', to = 'ÿ') @StringLength(max = 20) String password,
      @ForAll boolean beforeHost) {
    String encoded = URLEncoder.encode(password, UTF_8).replace("+", "%20");
    String url =
        beforeHost
            ? "jdbc:mysql://app:" + encoded + "@db/shop"
            : "jdbc:mysql://db/shop?user=app&password=" + encoded;

    MySql mysql = MySql.of(url, null, null);

    assertThat(mysql.properties()).containsEntry("user", "app").containsEntry("password", password);
    assertThat(mysql.address()).isEqualTo("jdbc:mysql://db/shop");
    assertThat(mysql).hasToString("db/shop");
  }
}
