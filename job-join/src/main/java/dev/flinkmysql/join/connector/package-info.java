/** The {@code mysql-lookup} connector, which offers the batched lookup to Flink SQL. */
@NullMarked
package dev.flinkmysql.join.connector;

import org.jspecify.annotations.NullMarked;
