package dev.flinkmysql.testkit;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Lets the tests of a class take a {@link Database}, a {@link Topic} and a {@link Flink} cluster as
 * parameters. Each is new for the test, shared with its {@code @BeforeEach} methods and closed
 * after it. Two parameters of one type get two instances. What a {@code @BeforeAll} method takes
 * lasts for the class.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ExtendWith(TestkitExtension.class)
public @interface FlinkMySqlTest {}
