/** The job: JSON messages from Kafka become rows in MySQL, each exactly once. */
@NullMarked
package dev.flinkmysql.twopc;

import org.jspecify.annotations.NullMarked;
