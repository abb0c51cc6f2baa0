package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SubStringTest {
  @ParameterizedTest
  @CsvSource({
    "Leeaaa, 0, 3, Lee",
    "a😀b, 0, 2, a😀",
    "a😀b, -2, -1, 😀",
    "abc, 1, 99, bc",
    "abc, -99, 2, ab",
    "abc, 2, 1, ''",
    "abc, 5, 9, ''",
    "abc, -9223372036854775808, 9223372036854775807, abc",
    "'', 0, 1, ''",
    ", 0, 1, ",
    "abc, , 1, ",
    "abc, 0, , "
  })
  void slicesLikePython(String text, Long begin, Long end, String expected) {
    assertThat(new SubString().eval(text, begin, end)).isEqualTo(expected);
  }
}
