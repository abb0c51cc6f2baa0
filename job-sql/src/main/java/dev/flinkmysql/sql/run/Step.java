package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.sql.operators.Failures;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.sql.operators.Plan;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import dev.flinkmysql.sql.usage.Usage;
import java.util.List;
import java.util.Locale;
import org.apache.flink.configuration.ReadableConfig;

/**
 * A statement that has passed the rehearsal, with what that has found out about it.
 *
 * @param plan is empty for a statement that starts no job
 * @param views for an INSERT, the statements that define the views which it reads
 */
record Step(Statement statement, Kind kind, Setup setup, Usage usage, Plan plan, List<Step> views) {
  Step(Statement statement, Kind kind, Setup setup, Usage usage, Plan plan) {
    this(statement, kind, setup, usage, plan, List.of());
  }

  /** For a statement that starts no job. */
  Step(Statement statement, Kind kind, Setup setup) {
    this(statement, kind, setup, new Usage(""), new Plan(""));
  }

  boolean isStreamingInsert() {
    return kind == Kind.INSERT && setup.endless();
  }

  boolean isBoundedInsert() {
    return kind == Kind.INSERT && !setup.endless();
  }

  /**
   * Whether it is a bounded INSERT whose target could hold other rows after two runs than after
   * one.
   */
  boolean cannotRepeat() {
    return isBoundedInsert() && setup.onFailure() == OnFailure.FAIL && usage.storesRows();
  }

  /** Whether it is a bounded INSERT INTO that would add to its own rows if it ran again. */
  boolean appends() {
    return cannotRepeat() && Token.indexOf(statement.tokens(), "INTO") >= 0;
  }

  /** Whether it appends, and commits all of its rows together so that a failure leaves none. */
  boolean usesOneTransaction() {
    return appends() && usage.fitsOneTransaction();
  }

  Step reading(List<Step> read) {
    return new Step(statement, kind, setup, usage, plan, read);
  }

  Mending mending(ReadableConfig requested, Failures.Policy failures) {
    return new Mending(plan, usage.schemas(), requested, failures);
  }

  /** Changes with the statement, and with each view that it reads. */
  String fingerprintWithViews() {
    return Digest.of(fingerprint(), views.stream().map(Step::fingerprint).toList());
  }

  /** Stands for the statement and its tables, whatever its comments, spacing and passwords. */
  String fingerprint() {
    return Digest.of(
        words(statement.tokens()),
        usage.origins(),
        usage.read().stream().map(TableName::toString).sorted().toList(),
        usage.written().stream().map(table -> table.mysql() + " " + table.table()).toList(),
        usage.destinations());
  }

  static List<String> words(List<Token> tokens) {
    return tokens.stream()
        .map(t -> t.kind() == Token.Kind.WORD ? t.text().toUpperCase(Locale.ROOT) : t.text())
        .map(Passwords::display)
        .toList();
  }
}
