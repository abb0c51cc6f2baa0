/** MySQL to MySQL every minute: analyse a table, or mirror it. */
@NullMarked
package dev.flinkmysql.periodic;

import org.jspecify.annotations.NullMarked;
