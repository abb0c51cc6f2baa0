/** Keeps the messages that a source rejects as dead letters. */
@NullMarked
package dev.flinkmysql.common.letters;

import org.jspecify.annotations.NullMarked;
