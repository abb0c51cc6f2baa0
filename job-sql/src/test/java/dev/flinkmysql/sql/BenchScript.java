package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.BenchOrders;
import dev.flinkmysql.testkit.BenchRun;
import dev.flinkmysql.testkit.BenchTarget;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * One statement, and the declarations with which our job or the stock connectors run it. It may
 * read the topics {@code messages} and {@code changes}, and the MySQL tables {@code input.orders}
 * and {@code input.customers}.
 */
record BenchScript(BenchTarget target, String statement) {
  /** The driver streams a result only with this fetch size. It would otherwise hold every row. */
  private static final String SCAN =
      """
      , 'scan.fetch-size' = '-2147483648', 'scan.partition.column' = 'id', 'scan.partition.num' = '2',
      'scan.partition.lower-bound' = '1', 'scan.partition.upper-bound' = '%s'""";

  ChildProcess.Builder ours(BenchRun run) {
    return run.binRun("sql", "--file", file(run));
  }

  ChildProcess.Builder onACluster(BenchRun run) {
    return run.flinkRun("--file", file(run));
  }

  private String file(BenchRun run) {
    List<String> script = new ArrayList<>(List.of("USE CATALOG mysql"));
    script.addAll(topics());
    script.add(statement.replace("input.", input().db().name() + "."));
    return run.file(String.join(";\n", script));
  }

  ChildProcess.Builder stock(BenchRun run) {
    List<String> script = new ArrayList<>(topics());
    script.add("CREATE DATABASE input");
    if (statement.contains("input.orders")) {
      script.add(jdbc(run, "input.", input().db(), "orders", "", SCAN.formatted(input().rows())));
    }
    if (statement.contains("input.customers")) {
      script.add(jdbc(run, "input.", input().db(), "customers", "?useServerPrepStmts=true", ""));
    }
    script.add(jdbc(run, "", run.db(), target.table(), Stock.REWRITE, Stock.LARGE_BATCHES));
    script.add(statement);
    return run.java(BenchPeers.StockScript.class, script.toArray(String[]::new));
  }

  private BenchOrders input() {
    return target.input();
  }

  private List<String> topics() {
    String columns = columns(input().db(), "orders");
    if (statement.contains("SYSTEM_TIME")) {
      columns += ", arrival AS PROCTIME()";
    }
    if (statement.contains("TUMBLE")) {
      columns += ", WATERMARK FOR created AS created - INTERVAL '1' SECOND";
    }
    List<String> tables = new ArrayList<>();
    if (statement.contains(" messages")) {
      tables.add(
          "CREATE TEMPORARY TABLE messages (%s) %s"
              .formatted(columns, Scripts.kafka(input().messages(), "json")));
    }
    if (statement.contains(" changes")) {
      tables.add(
          "CREATE TEMPORARY TABLE changes (%s, PRIMARY KEY (customer) NOT ENFORCED) %s"
              .formatted(columns, Scripts.kafka(input().changes(), "debezium-json")));
    }
    return tables;
  }

  private static String jdbc(
      BenchRun run, String prefix, Database db, String table, String query, String options) {
    String key = db.query("SHOW KEYS FROM " + table).rows().get(0).get(4);
    return """
        CREATE TABLE %s%s (%s, PRIMARY KEY (%s) NOT ENFORCED) WITH ('connector' = 'jdbc',
          'table-name' = '%2$s', 'url' = '%s%s', 'username' = '%s', 'password' = '%s' %s)"""
        .formatted(
            prefix,
            table,
            columns(db, table),
            key,
            run.url(db),
            query,
            run.db().username(),
            run.db().password(),
            options);
  }

  /** The columns of a MySQL table, with Flink's types. */
  private static String columns(Database db, String table) {
    List<String> columns = new ArrayList<>();
    for (var column : db.query("SHOW COLUMNS FROM " + table).rows()) {
      String type = Objects.requireNonNull(column.get(1)).replace("datetime", "timestamp");
      columns.add(column.get(0) + " " + type.replaceFirst(".*(char|text).*", "string"));
    }
    return String.join(", ", columns);
  }
}
