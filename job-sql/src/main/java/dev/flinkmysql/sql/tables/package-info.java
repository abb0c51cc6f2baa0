/** MySQL tables in Flink SQL: the catalog, the factory, the scan and the direct writes. */
@NullMarked
package dev.flinkmysql.sql.tables;

import org.jspecify.annotations.NullMarked;
