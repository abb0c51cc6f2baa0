/** Runs Flink SQL scripts on MySQL. */
@NullMarked
package dev.flinkmysql.sql;

import org.jspecify.annotations.NullMarked;
