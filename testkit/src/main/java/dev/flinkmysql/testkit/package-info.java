/** Real MySQL and Kafka servers, Flink clusters, faults and assertions for end-to-end tests. */
@NullMarked
package dev.flinkmysql.testkit;

import org.jspecify.annotations.NullMarked;
