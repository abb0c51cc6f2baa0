/** Values and key ranges in the server's own terms. Java carries keys and never orders them. */
@NullMarked
package dev.flinkmysql.periodic.keys;

import org.jspecify.annotations.NullMarked;
