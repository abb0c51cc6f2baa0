package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.dialect.Fragment;
import dev.flinkmysql.sql.operators.TopOne;
import dev.flinkmysql.sql.script.InsertClause;
import dev.flinkmysql.sql.script.Script;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import dev.flinkmysql.sql.usage.Usage;
import java.util.List;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * Hands one statement to Flink. Flink tells a catalog only a table's name, so the columns that an
 * INSERT lists are noted first. The INSERTs of a statement set are parsed one by one, so that two
 * into one table each get their own columns and key.
 *
 * @param usage where the connectors note what the statement does with its tables
 */
record StatementPlanner(Statement statement, TableEnvironment tables, Usage usage) {

  static List<InsertClause> inserts(Statement statement) {
    return Fragment.of(statement).stream()
        .flatMap(query -> InsertClause.of(query.head()).stream())
        .toList();
  }

  String explain(ExplainDetail... details) {
    TopOne.correctIfAsked(tables.getConfig());
    noteInsertedColumns(statement);
    return isSet() ? parseSet().explain(details) : tables.explainSql(statement.sql(), details);
  }

  TableResult execute() {
    TopOne.correctIfAsked(tables.getConfig());
    noteInsertedColumns(statement);
    return isSet() ? parseSet().execute() : tables.executeSql(statement.sql());
  }

  /** A set with no INSERT has no semicolon, and is left for Flink's parser to refuse. */
  private boolean isSet() {
    return statement.startsWith("EXECUTE", "STATEMENT", "SET", "BEGIN")
        && Token.indexOf(statement.tokens(), ";") >= 0;
  }

  private StatementSet parseSet() {
    StatementSet inserts = tables.createStatementSet();
    int start = statement.tokens().get(3).end();
    for (Token end : statement.tokens().stream().filter(token -> token.is(";")).toList()) {
      String sql =
          Script.blank(statement.sql().substring(0, start))
              + statement.sql().substring(start, end.start());
      noteInsertedColumns(new Statement(statement.file(), statement.line(), sql));
      inserts.addInsertSql(sql);
      start = end.end();
    }
    return inserts;
  }

  private void noteInsertedColumns(Statement next) {
    for (InsertClause insert : inserts(next)) {
      List<String> name = insert.name().stream().map(Token::value).toList();
      int parts = name.size();
      String catalog = parts > 2 ? name.get(parts - 3) : tables.getCurrentCatalog();
      String database = parts > 1 ? name.get(parts - 2) : tables.getCurrentDatabase();
      usage.noteInsertedColumns(
          ObjectIdentifier.of(catalog, database, name.get(parts - 1)), insert.columns());
    }
  }
}
