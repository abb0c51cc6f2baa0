/** A job's options, from a YAML file, the environment and the command line. */
@NullMarked
package dev.flinkmysql.common.config;

import org.jspecify.annotations.NullMarked;
