/** The stock JDBC connector, wrapped so that it is safe on MySQL. */
@NullMarked
package dev.flinkmysql.sql.jdbc;

import org.jspecify.annotations.NullMarked;
