/**
 * Everything that depends on the insides of Flink's SQL operators: their private fields, their
 * classes and the text of their plans. It mends the operators that would give a wrong result.
 */
@NullMarked
package dev.flinkmysql.sql.operators;

import org.jspecify.annotations.NullMarked;
