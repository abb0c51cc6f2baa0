/** The lessons that are written in Java. */
@NullMarked
package dev.flinkmysql.sql.lessons;

import org.jspecify.annotations.NullMarked;
